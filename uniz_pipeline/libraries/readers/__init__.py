"""This package reads papers of any supported format into one model, `Paper`."""
