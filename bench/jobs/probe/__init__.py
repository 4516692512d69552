"""Shows one exchange with a service, and suggests how to read it."""
