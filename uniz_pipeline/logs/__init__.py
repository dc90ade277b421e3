"""From search logs to a graph: which rows count, the segments, and what may be shown."""
