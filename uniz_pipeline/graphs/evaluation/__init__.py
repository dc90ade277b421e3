"""Measures of a topic space, and the papers' studies. Nothing here feeds back into training."""
