"""Calls the user's own Python functions."""
