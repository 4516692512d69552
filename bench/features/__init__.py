"""The commands that build on a run, each whole in its folder."""
