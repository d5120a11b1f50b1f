"""File access: format detection, archives, text decoding, atomic writes, locks and SQLite files."""
