"""Bibliographies to tables of papers, authors, venues and citations.

Each format is a module whose `read_papers` yields `Paper` records. `collection` does the rest.
"""

from uniz_pipeline.graphs.bibliographies.collection import Bibliography, read_bibliography

__all__ = ["Bibliography", "read_bibliography"]
