import pytest

from uniz_pipeline.errors import InputError
from uniz_pipeline.libraries.readers.corrections import read_metadata


def test_corrections_as_people_type_them(tmp_path, write):
    text = 'My papers\n\nFile;AUTHORS;Year\ncafé.pdf;"Ann Lee; Bo;";May 2020\nb.pdf;;\n'
    table = read_metadata(write(text.encode("cp1252")), root=tmp_path, ids={"cafe\u0301.pdf": "p"})
    assert table.rows.select("paper_id", "authors", "year", "title").rows() == [
        ("p", ["Ann Lee", "Bo"], 2020, None)
    ]
    assert table.rejects["line"].to_list() == [5]


def test_a_repeated_column_is_not_passed_over(tmp_path, write):
    with pytest.raises(InputError, match="two columns are named 'title'"):
        read_metadata(write("file,title,title,year\na,x,y,2020\n"), root=tmp_path, ids={"a": "a"})
