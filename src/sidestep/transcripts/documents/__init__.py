"""Convert a document's bytes to text or a tree of records. Speaker detection happens later, in `layout`."""
