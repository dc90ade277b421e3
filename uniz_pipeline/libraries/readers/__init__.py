"""Papers in any supported format, read into one model."""
