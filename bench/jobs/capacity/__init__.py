"""Searches for the highest rate that holds every SLO."""
