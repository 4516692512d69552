"""The kinds of target. A kind is `NAME.py` here, with a `SERVICE`, and its name in `Kind`."""
