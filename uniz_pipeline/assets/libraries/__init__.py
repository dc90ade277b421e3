"""The steps of a library."""
