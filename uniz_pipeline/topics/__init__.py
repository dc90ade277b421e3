"""The topic engine: segments in, one topic space out. Arrays and frames only."""
