"""One item and one reply give one score. Nothing here knows a clock."""
