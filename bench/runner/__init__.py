"""Plans a run, executes it, and reads it back."""
