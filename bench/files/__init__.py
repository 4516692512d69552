"""Reading the files that users write: text, JSON, YAML and tables."""
