-- SQLite rewrites a state in place, so its pages need no room to spare.
SELECT 1;
