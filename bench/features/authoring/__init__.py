"""`goldbench golden`: checking and drafting golden sets."""
