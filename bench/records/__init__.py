"""What happened to each request, and the run directory that keeps it."""
