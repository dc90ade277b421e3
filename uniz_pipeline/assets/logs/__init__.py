"""The steps of a log."""
