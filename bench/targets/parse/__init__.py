"""Turns the bytes of a response into a Reply. There are no sockets here."""
