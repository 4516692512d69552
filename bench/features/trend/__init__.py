"""`goldbench trend`: many runs in order of start, and the changes in them that lasted."""
