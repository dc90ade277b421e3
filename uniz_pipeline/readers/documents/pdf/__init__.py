"""The PDF reader: from the positions of words on pages to a paper."""

from uniz_pipeline.readers.documents.pdf.reader import read_pdf

__all__ = ["read_pdf"]
