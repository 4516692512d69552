"""`goldbench init`: a first scenario, from a URL or a curl command."""
