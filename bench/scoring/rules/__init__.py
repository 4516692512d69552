"""The offline rules: correctness, refusal and groundedness."""
