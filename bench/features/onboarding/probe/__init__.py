"""`goldbench probe`: one question, shown in full."""
