"""The joint model of all segments, which `preset: auto` trains."""
