"""Metrics become SLO results, warnings, recommendations and the verdict."""
