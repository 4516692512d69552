"""Scored records become metrics, with their intervals."""
