"""The PDF reader: from the positions of words on pages to a paper."""

from uniz_pipeline.libraries.readers.pdf.read_pdf import read_pdf

__all__ = ["read_pdf"]
