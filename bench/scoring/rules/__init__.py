"""The offline rules: correctness, refusal and groundedness."""

# Stored scores are made again when this changes. Raise it with any change to a verdict or measure.
VERSION = 5
