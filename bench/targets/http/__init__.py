"""Requests over HTTP, timed and untimed."""
