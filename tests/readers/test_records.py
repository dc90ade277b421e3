import json

import pytest

from uniz_pipeline.errors import InputError
from uniz_pipeline.libraries.readers.json_records import read_record
from uniz_pipeline.libraries.readers.read_papers import read_papers

CSL = {
    "title": 'Sorting <span class="nocase">pebbles</span>',
    "abstract": "By weight.",
    "author": [
        {"family": "Moss", "given": "Ann", "non-dropping-particle": "van"},
        {"literal": "Stone Society"},
    ],
    "issued": {"date-parts": [["2016", 7, 26]]},
}
CROSSREF = CSL | {
    "title": ["Sorting pebbles"],
    "abstract": "<jats:p>By</jats:p><jats:p>weight.</jats:p>",
    "author": [
        {"given": "Ann", "family": "van Moss", "affiliation": []},
        {"name": "Stone Society"},
    ],
}
ZOTERO = {
    "title": "Sorting pebbles",
    "abstractNote": "By weight.",
    "creators": [{"firstName": "Ann", "lastName": "van Moss"}, {"name": "Stone Society"}],
    "date": "July 26, 2016",
}


@pytest.mark.parametrize("record", [CSL, CSL | {"issued": {"raw": "2016-07"}}, CROSSREF, ZOTERO])
def test_records_of_reference_managers(record):
    paper = read_record(record)
    assert (paper.title, paper.abstract, paper.year) == ("Sorting pebbles", "By weight.", 2016)
    assert paper.authors == ["Ann van Moss", "Stone Society"]


def test_an_unknown_date_is_no_year():
    assert read_record(CSL | {"issued": {"date-parts": [[None]]}}).year is None


def test_an_author_in_unknown_fields_is_not_passed_over():
    with pytest.raises(InputError, match="an author has nom, prenom"):
        read_record(CSL | {"author": [{"nom": "Moss", "prenom": "Ann"}]})


@pytest.mark.parametrize("record", [{"DOI": "10.1234/ab"}, {"URL": "https://doi.org/10.1234/ab"}])
def test_a_doi_is_enough(record):
    assert read_record({"id": "moss", "type": "book"} | record).doi == "10.1234/ab"


def test_editors_stand_in_only_where_there_is_no_author():
    editor = {"editor": [{"family": "Li", "given": "Bo"}]}
    edited = read_record(CSL | editor | {"author": []})
    assert (edited.authors, edited.entry["families"]) == (["Bo Li"], ["Li"])
    assert read_record(CSL | editor).authors == ["Ann van Moss", "Stone Society"]
    creators = [{"name": role, "creatorType": role} for role in ("translator", "editor", "author")]
    assert read_record(ZOTERO | {"creators": creators}).authors == ["author"]
    assert read_record(ZOTERO | {"creators": creators[:2]}).authors == ["editor"]


@pytest.mark.parametrize(
    ("whole", "rejected"),
    [
        ({"items": [CSL, {"type": "book"}]}, [2]),
        ({"title": "My shelf", "items": [CSL]}, []),
        ({"message-type": "work-list", "message": {"items": [CROSSREF]}}, []),
        ({"message-type": "work", "message": CROSSREF}, []),
        (CSL | {"items": ["sand", "salt"]}, []),
        (CSL | {"items": [{"sku": 1}]}, []),
    ],
)
def test_records_in_an_envelope(tmp_path, whole, rejected):
    (path := tmp_path / "shelf.json").write_text(json.dumps(whole, indent=1))
    papers, rejects = read_papers(path)
    assert [paper.title for paper in papers] == ["Sorting pebbles"]
    assert [line for line, _ in rejects] == rejected
