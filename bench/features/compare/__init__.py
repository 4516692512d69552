"""`goldbench compare`: what changed between two runs."""
