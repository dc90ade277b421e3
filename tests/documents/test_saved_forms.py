"""However an editor saved a paper, it is the same paper."""

import pytest
from documents import fuzz_seeds as seeds

from uniz_pipeline.errors import InputError
from uniz_pipeline.libraries.readers.read_papers import read_papers

SAMPLES = {
    "a.md": seeds.FRONT_MATTER,
    "a.txt": seeds.TEXT,
    "a.jsonl": seeds.RECORDS,
    "a.json": seeds.S2ORC,
    "a.tei": seeds.TEI,
    "a.nxml": seeds.JATS,
}


@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.parametrize(
    ("encoding", "declared", "newline"),
    [
        ("utf-8-sig", "UTF-8", "\r"),
        ("utf-16", "UTF-16", "\r\n"),
        ("cp1252", "windows-1252", "\r\n"),
    ],
)
def test_encodings_line_ends_and_paths(tmp_path, name, encoding, declared, newline):
    text = SAMPLES[name].replace("←", ":=").replace("Moss", "Müller")
    plain, saved = tmp_path / name, tmp_path / f"Réed et al. (2) {name.upper()}"
    plain.write_text(text, "utf-8")
    head = f'<?xml version="1.0" encoding="{declared}"?>\n' if text.startswith("<") else ""
    saved.write_text(head + text, encoding, newline=newline)
    assert read_papers(saved) == read_papers(plain)


def test_a_file_that_is_no_text(tmp_path):
    (tmp_path / "a.txt").write_bytes(b"PK\3\4\0 sand\n")
    with pytest.raises(InputError, match="Save it as UTF-8"):
        read_papers(tmp_path / "a.txt")
