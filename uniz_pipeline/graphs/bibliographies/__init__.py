"""Bibliographies to tables of papers, authors, venues and citations.

Each format is a module whose `read_papers` yields `Publication`s. `collection` does the rest.
"""

from uniz_pipeline.graphs.bibliographies.collection import BibliographyTables, read_bibliography

__all__ = ["BibliographyTables", "read_bibliography"]
