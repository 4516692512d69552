"""The commands that get a new scenario working."""
