"""Sizes of memory, as people write them."""

import re

from uniz_pipeline.errors import UniZError

PREFIXES = "KMGT"


def parse_size(text: str) -> int:
    """The bytes in `4GB`, `1.5 GiB`, `500M` or `1000000`."""
    found = re.fullmatch(r"(\d{1,18}(?:\.\d+)?) *(?:([KMGT])(I)?)?B?", text.strip().upper())
    if found:
        power = PREFIXES.index(found[2]) + 1 if found[2] else 0
        if size := round(float(found[1]) * (1024 if found[3] else 1000) ** power):
            return int(size)
    raise UniZError(f"`{text}` is not a size of memory. Write it as 4GB or 500MB.")


def size_text(size: int) -> str:
    for power in range(len(PREFIXES), 0, -1):
        if size >= 0.9995 * 1000**power:
            return f"{size / 1000**power:.3g} {PREFIXES[power - 1]}B"
    return f"{size} B"
