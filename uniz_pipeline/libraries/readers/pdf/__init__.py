"""This package reads a PDF into a paper, from the positions and fonts of its words."""

from uniz_pipeline.libraries.readers.pdf.read_pdf import read_pdf

__all__ = ["read_pdf"]
