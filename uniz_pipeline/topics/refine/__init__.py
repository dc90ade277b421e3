"""Refinement fits all segments at once, so that each learns from the others. See docs/auto.md."""
