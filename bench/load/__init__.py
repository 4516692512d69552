"""When to ask what; workers; the generator's own health."""
