"""Evaluates a service on request, over HTTP."""
