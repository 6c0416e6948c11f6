-- Packed: the release that was last started, and what the registry last said. Null unless the endpoint is a package.
ALTER TABLE endpoints ADD COLUMN package BLOB;
