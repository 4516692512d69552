"""Golden items and corpora, read from users' files."""
