-- Room for the next version of every row on a page, since neighbours' runs can commit together.
ALTER TABLE states SET (fillfactor = 50);
