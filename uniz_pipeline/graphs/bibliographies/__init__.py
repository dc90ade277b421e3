"""This package reads bibliographies into tables of papers, authors, venues and citations.

Each format has a module whose `read_publications` yields them, and `collection` does the rest.
"""

from uniz_pipeline.graphs.bibliographies.collection import BibliographyTables, read_bibliography
from uniz_pipeline.graphs.bibliographies.recognition import recognise

__all__ = ["BibliographyTables", "read_bibliography", "recognise"]
