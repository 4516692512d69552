"""An LLM judge, as a tier of scoring."""
