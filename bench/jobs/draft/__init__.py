"""Drafts golden items from a corpus with a model."""
