"""This package builds a library's search index, and ranks documents with it."""
