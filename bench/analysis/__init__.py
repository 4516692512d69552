"""Records and scores become metrics, intervals and comparisons. No I/O."""
