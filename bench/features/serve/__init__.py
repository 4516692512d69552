"""`goldbench serve`: evaluation over HTTP."""
