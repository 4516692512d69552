"""Ask a service one question and return a timestamped reply."""
