import pytest

from uniz_pipeline.errors import InputError
from uniz_pipeline.libraries.readers.json_records import read_record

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
