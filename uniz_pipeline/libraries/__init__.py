"""From papers to algorithms, citations, works and the co-citation network."""
