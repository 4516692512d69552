"""`goldbench golden draft`: items written by a model."""
