"""This package turns papers into algorithms, citations, works and a co-citation network."""
