"""Words, numbers and escaping. It knows nothing of runs."""
