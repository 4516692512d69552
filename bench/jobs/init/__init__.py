"""Starts a project from nothing, a URL or a copied request."""
