"""Turn the hOCR that tesseract writes for a page into lines."""

from statistics import median

from uniz_pipeline.libraries.readers.markup import Element, parse_xml, text_of
from uniz_pipeline.libraries.readers.pdf.page import Line, Word
from uniz_pipeline.libraries.readers.pdf.page_lines import lines_of_words
from uniz_pipeline.libraries.readers.pdf.spelling import mend

_LINES = ("ocr_line", "ocr_header", "ocr_caption", "ocr_textfloat")
_HEIGHT = 0.9  # in sizes, from the top of an ascender to the foot of a descender
_WIDE_GAP = 1.5  # in sizes


def read_hocr(data: bytes, scale: float) -> tuple[list[Line], list[float]]:
    """Return the lines of a picture of `scale` pixels a point, and each word's confidence in %."""
    spans = (each for each in parse_xml(data).iter() if each.get("class") in _LINES)
    rows = [(span, measures) for span in spans if "baseline" in (measures := _measures(span))]
    # A scan is seldom straight, and indents are measured from top to foot of a column.
    slopes = [measures["baseline"][0] for span, measures in rows if len(span) > 5]
    skew = median(slopes) if slopes else 0.0
    lines, confidences = [], []
    for span, measures in rows:
        left, _, _, bottom = measures["bbox"]
        y = bottom + measures["baseline"][1]
        size = max(measures["x_size"][0] / _HEIGHT / scale, 1.0)
        words = []
        for child in span:
            if text := mend(text_of(child)):
                own = _measures(child)
                start, end = ((x + skew * y) / scale for x in own["bbox"][::2])
                words.append(Word(text, start, end))
                confidences += own["x_wconf"]
        lines += lines_of_words(words, (y - skew * left) / scale, size, _WIDE_GAP)
    return lines, confidences


def _measures(span: Element) -> dict[str, list[float]]:
    """Return the properties in a span's title, such as `bbox 1 2 3 4; x_size 9`."""
    parts = (part.split() for part in span.get("title", "").split(";"))
    return {part[0]: [float(number) for number in part[1:]] for part in parts if part}
