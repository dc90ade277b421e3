"""The search index of a library, and its rankings."""
