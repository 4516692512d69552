"""`goldbench review`: people's verdicts on a sample of the answers."""
