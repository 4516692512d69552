"""The scenario schema, its matrix and its SLOs."""
