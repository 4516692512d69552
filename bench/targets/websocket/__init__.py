"""Asks a service over WebSocket, with one connection for each conversation."""
