import io

import polars as pl
import pytest
import xlsxwriter

from uniz_pipeline.errors import InputError
from uniz_pipeline.tables.read import ReadOptions, read_edges, read_matrix


def parquet(**columns):
    buffer = io.BytesIO()
    pl.DataFrame(columns, strict=False).write_parquet(buffer)
    return buffer.getvalue()


def workbook(**sheets):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for start, row in rows.items():
                sheet.write_row(start, row)
    return buffer.getvalue()


def test_parquet_ids_and_lists(tmp_path, write):
    files = write(parquet(a=[7.0, None, 8.0, 9.0], b=[[1, 2], [3], [], [4]], w=[1.234, 1, 1, 0]))
    table = read_edges(files, root=tmp_path, weight="W", options=ReadOptions(decimal=","))
    assert table.rows.drop("file").rows() == [("7", "1", 1.234, 1), ("7", "2", 1.234, 1)]
    assert table.rejects.rows() == [("data.txt", 2, "no value in column 1")]


def test_lists_side_by_side_pair_up(tmp_path, write):
    files = write(parquet(a=["p", "q"], b=[["x", "y"], ["z"]], w=[[1, 2], [3, 4]]))
    table = read_edges(files, root=tmp_path, weight=3)
    assert table.rows.drop("file", "line").rows() == [("p", "x", 1), ("p", "y", 2)]
    assert table.rejects["reason"].to_list() == ["its lists differ in length"]


def test_json_lines_with_mixed_types(tmp_path, write):
    text = '{"a": 7.0, "b": ["x", 1]}\n\n{"b": "y", "a": "007"}\n{"a":\n{"a": 1, "b": {}}\n{"a": 2}'
    table = read_edges(write(text), root=tmp_path, columns=["a", "b"])
    assert table.rows.drop("file", "weight").rows() == [
        ("7", "x", 1),
        ("7", "1", 1),
        ("007", "y", 3),
    ]
    assert table.rejects["line"].to_list() == [4, 5, 6]


def test_list_of_texts_is_one_text(tmp_path, write):
    table = read_edges(write('{"a": 1, "b": ["x", "y"]}\n{"a": 2}'), root=tmp_path, text=True)
    assert table.rows["writer"].to_list() == ["x\ny", ""]


def test_workbook(tmp_path, write):
    rows = {"B2": ["Title"], "B4": ["a", "b", "w"], "B5": [7, "007", 1.234], "B7": [10**14, "x", 2]}
    files = write(
        workbook(Empty={}, Notes={"A1": ["Exported today"]}, Edges=rows, Other={"A1": [1, 2]}),
        "a.xlsx",
    )
    table = read_edges(files, root=tmp_path, columns=["a", "b"], weight="w")
    assert table.rows.drop("file").rows() == [("7", "007", 1.234, 5), (str(10**14), "x", 2, 7)]
    other = read_edges(files, root=tmp_path, options=ReadOptions(sheet="other"))
    assert other.rows.drop("file").rows() == [("1", "2", 1, 1)]
    with pytest.raises(InputError, match="Did you mean 'Edges'"):
        read_edges(files, root=tmp_path, options=ReadOptions(sheet="edge"))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (parquet(a=[1], b=[2])[:-20], "as Parquet"),
        (parquet(a=[1] * 7, b=[2] * 7).replace(b"\x16\x0e\x19", b"\x16\x10\x19"), "declares"),
        (parquet(a=[1], b=[{"c": 2}]), "nested"),
        (workbook(S={"A1": [1, 2]})[:-40], "workbook"),
        (workbook(S={"A1": [1, 2], "XFD1048576": [1]}), "row 1,048,576 and column 16,384"),
        ('[{"a": 1, "b": 2}]', "one whole object a line"),
    ],
    ids=["cut parquet", "lost rows", "struct", "cut xlsx", "vast sheet", "json array"],
)
def test_unreadable_files(tmp_path, write, content, message):
    with pytest.raises(InputError, match=f"data.txt: .*{message}"):
        read_edges(write(content), root=tmp_path)


@pytest.mark.parametrize(
    "content",
    [
        "7,0,1\nb,0.25,0.75\n",
        "7 0 1\nb 0.25 0.75\n",
        ",0,1\n7,0,1\nb,0.25,0.75\n",
        "Topics\nid;t1;t2;\n7;0;1;\nb;0,25;0,75;\n",
        '{"id": 7, "topics": [0, 1]}\n{"id": "b", "topics": [0.25, 0.75]}',
        parquet(id=["7", "b"], topics=[[0.0, 1.0], [0.25, 0.75]]),
        parquet(id=["7", "b"], x=[0, 0.25], y=[1, 0.75]),
        workbook(S={"A1": ["id", 1, 2], "A2": [7, 0, 1], "A3": ["b", 0.25, 0.75]}),
    ],
    ids=["csv", "spaces", "pandas", "german", "json", "list", "columns", "xlsx"],
)
def test_matrix(tmp_path, write, content):
    table = read_matrix(write(content), root=tmp_path)
    assert table.rows.select("id", "topics").rows() == [("7", [0, 1]), ("b", [0.25, 0.75])]
    assert table.rejects.is_empty()


def test_matrix_rejects(tmp_path, write):
    table = read_matrix(write("z,x,y\na,1,2\nb,-1,2\nc,1\nd,,2\n,1,2\ne,3,4\nf\n"), root=tmp_path)
    assert table.rows["id"].to_list() == ["a", "e"]
    assert table.rejects["line"].to_list() == [3, 4, 5, 6, 8]


@pytest.mark.parametrize("content", ["", "id,t1,t2\n"])
def test_matrix_with_no_rows(tmp_path, write, content):
    assert read_matrix(write(content), root=tmp_path).rows.is_empty()
