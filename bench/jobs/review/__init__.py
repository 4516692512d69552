"""Takes a sample of replies to people, and their verdicts back."""
