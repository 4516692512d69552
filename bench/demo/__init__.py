"""A small real RAG service, reached only over HTTP."""
