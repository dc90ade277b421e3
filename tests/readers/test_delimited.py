import gzip
import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from uniz_pipeline.errors import InputError
from uniz_pipeline.tables.read import ReadOptions, read_edges, read_table, read_values


def pairs(result):
    return [row[:2] for row in result[0]]


@pytest.mark.parametrize("separator", [",", "\t", ";", "|", " ", "   ", ", "])
@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
def test_separators_and_line_ends(edges, separator, end):
    text = "NA,x\n\n007,7\n7,007".replace(",", separator).replace("\n", end)
    assert edges(text) == ([("NA", "x", 1, 1), ("007", "7", 1, 3), ("7", "007", 1, 4)], {})


@pytest.mark.parametrize(
    ("encoding", "name"),
    [
        *((e, "José 北京") for e in ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be"]),
        *(("cp1252", name) for name in ["São Paulo", "Müller"]),
        *(("gb18030", name) for name in ["北京", "机器学习"]),
    ],
)
def test_encodings_need_no_setting(edges, encoding, name):
    data = f"p1,{name}\n".encode(encoding)
    assert pairs(edges(data)) == pairs(edges(gzip.compress(data))) == [("p1", name)]


def test_encoding_setting(edges):
    data = "1,a\n2,Москва\n".encode("koi8-r")
    assert pairs(edges(data, options=ReadOptions(encoding="koi8-r")))[1] == ("2", "Москва")
    with pytest.raises(InputError, match=r"data.txt: line 2 .*`encoding`"):
        edges(data, options=ReadOptions(encoding="utf-8"))
    with pytest.raises(InputError, match="not known"):
        edges(data, options=ReadOptions(encoding="klingon"))


def test_named_columns_under_titles(edges):
    text = "Export, May\n\n N ;AUTHOR;Paper\n1,5;a;p\n;;\n N ;AUTHOR;Paper\n1.200,5;b;q\n"
    result = edges(text, columns=["paper", "author"], weight="n")
    assert result == ([("p", "a", 1.5, 4), ("q", "b", 1200.5, 7)], {})


def test_missing_column_names_the_nearest(edges):
    with pytest.raises(InputError, match=r"'paper_id', 'author'\. Did you mean 'paper_id'"):
        edges("paper_id,author\n1,2\n", columns=["paperid", "author"])


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("source,target\nann,bob\n", [1]),
        ("userID\tartistID\n2\t51\n", [1]),
        ("id,term\n1,term\n2,id\n", [1]),
        ("node1,node2\n1,2\n", [1]),
        ("Autor;Beitrag\n1;2\n3;4\n", [1]),
        ("My export\n\npaper,author\np1,a1\np2,a2\n", [1, 3]),
        ("#FromNodeId\tToNodeId\nn0\tn1\nn0\tn2\n", [1]),
        ("Customers,Products\nann,mug\n", [1]),
        ("V1,V2\nann,mug\nbo,pen\n", [1]),
        ("_c0,_c1\nann,mug\nbo,pen\n", [1]),
        ("0,1\nann,mug\nbo,pen\n", [1]),
        ("Koper;Waar;Aantal\nann;mug;1\nbo;pen;2\ncy;pen;1\n", [1]),
        ("user,flavour\nann,mint\nann,lime\nbo,mint\nbo,lime\n", [1]),
    ],
)
def test_plain_header_is_listed(edges, text, lines):
    rows, rejects = edges(text)
    assert list(rejects) == lines
    assert all(reason.startswith("header") for reason in rejects.values())
    assert rows[0][3] == lines[-1] + 1


@pytest.mark.parametrize(
    "text",
    [
        "ann,bob\ncy,dee\n",
        "David,Madrid\nSid,Paris\n",
        "NA,x\n1,y\n2,y\n3,y\n4,y\n5,y\n",
        "root,1\n2,3\n4,5\n",
        "node1,node2\nnode3,node4\n",
        "book,page\nbook,cover\n",
        "bob,book\nu1,book\nu2,pen\n",
        "x^a,b\nc,d\n",
        "0,1\n0,2\n1,2\n",
        "v1,v2\nv3,v4\n",
        "X,mug\nann,pen\n",
    ],
)
def test_data_is_not_a_header(edges, text):
    assert pairs(edges(text)) == [tuple(line.split(",")) for line in text.split()]


def test_bare_quotes_stay(edges):
    titles = ['"GeoPlot": mining', '"Never closed', "plain", 'Disks of 12"', 'The "x" factor']
    text = "".join(f"{n}\t{title}\n" for n, title in enumerate(titles))
    assert [title for _, title in pairs(edges(text, text=True))] == titles


@pytest.mark.parametrize("separator", [",", "\t"])
def test_quoted_cells_keep_real_line_numbers(edges, separator):
    text = '1,"a,b\n\n""c"""\n2,\n,d\n'.replace(",", separator)
    assert edges(text, text=True) == (
        [("1", f'a{separator}b\n\n"c"', 1, 1), ("2", "", 1, 4)],
        {5: "no value in column 1"},
    )


@pytest.mark.parametrize("end", ["\n", ",\n"])
def test_unquoted_comma_is_not_truncated(edges, end):
    rows, rejects = edges(end.join(["1,Cats", "2,Cats, dogs", "3,Eats, shoots", ""]), text=True)
    assert rows == [("1", "Cats", 1, 1)]
    assert list(rejects) == [2, 3]
    assert "where 2 are expected" in rejects[2]


def test_text_after_a_space_is_not_truncated(edges):
    rows, rejects = edges("1 Birds fly\n2 Fish swim\n", text=True)
    assert (rows, list(rejects)) == ([], [1, 2])


def test_title_is_not_an_id_with_no_text(edges):
    rows, rejects = edges("May report\n1\tCats\n2\n3\tDogs\n", text=True)
    assert (rows, list(rejects)) == (
        [("1", "Cats", 1, 2), ("2", "", 1, 3), ("3", "Dogs", 1, 4)],
        [1],
    )


def test_bad_weights(edges):
    weights = ["2.5", "0", "-1", "nan", "inf", "many", "", "1e2", "１２", "1 000"]
    rows, rejects = edges("".join(f"1,2,{weight}\n" for weight in weights), weight=3)
    assert [row[2:] for row in rows] == [(2.5, 1), (100, 8), (12, 9), (1000, 10)]
    assert rejects == {
        3: "the weight '-1' is negative",
        4: "the weight 'nan' is not a number",
        5: "the weight 'inf' is infinite",
        6: "the weight 'many' is not a number",
        7: "no value in column 3",
    }


@pytest.mark.parametrize(
    ("cell", "point", "comma"), [("1,234", 1234, 1.234), ("1.234", 1.234, 1234)]
)
def test_ambiguous_number_needs_the_setting(edges, cell, point, comma):
    text = f"1;2;5\n1;3;{cell}\n"
    with pytest.raises(InputError, match=r"line 2.*`decimal`"):
        edges(text, weight=3)
    for decimal, expected in [(".", point), (",", comma)]:
        assert edges(text, weight=3, options=ReadOptions(decimal=decimal))[0][1][2] == expected


def test_unknown_separator_needs_the_setting(edges):
    with pytest.raises(InputError, match="`separator`"):
        edges("1^2\n3^4\n")
    assert pairs(edges("1^2\n", options=ReadOptions(separator="^"))) == [("1", "2")]


@pytest.mark.parametrize("text", ["", "\n\n", "\ufeff", "a,b\n"])
def test_file_with_no_rows(edges, text):
    assert edges(text, columns=["a", "b"], weight="b") == ([], {})


def test_short_rows_of_a_log_in_two_files(tmp_path, write):
    header = "AnonID\tQuery\tQueryTime\tItemRank\tClickURL\n"
    files = write(header + "1\tcats\tt\n", "a.tsv") + write(
        header + "2\tdogs\tt\t1\tu\n", "x/b.tsv"
    )
    columns = {"user": "anonid", "query": 2, "page": "ClickURL"}
    table = read_table(files, columns, root=tmp_path, optional=["page"])
    assert table.rows.rows() == [("1", "cats", None, "a.tsv", 2), ("2", "dogs", "u", "x/b.tsv", 2)]


def test_stray_quotes_in_a_ragged_log(edges):
    text = '1\t"cats\tt\n2\tdogs\tt\n\n3\tdisk 12"\tt\t1\tu\n'
    table = edges("user\tquery\ttime\trank\turl\n" + text, columns=["user", "query"])
    assert pairs(table) == [("1", '"cats'), ("2", "dogs"), ("3", 'disk 12"')]


@pytest.mark.parametrize(
    ("content", "message"), [(gzip.compress(b"1,2\n")[:-6], "cut short"), (b"%PDF-1.4", "a PDF")]
)
def test_what_is_no_table(edges, content, message):
    with pytest.raises(InputError, match=message):
        edges(content)


@given(st.lists(st.text("a1 ,.;\t", max_size=8).map("7,{}".format), min_size=1, max_size=8))
def test_no_line_is_lost_in_silence(tmp_path_factory, lines):
    path = tmp_path_factory.mktemp("lines") / "data.csv"
    path.write_text("\n".join(lines))
    table = read_edges([path], root=path.parent, options=ReadOptions(separator=","))
    assert sorted([*table.rows["line"], *table.rejects["line"]]) == list(range(1, len(lines) + 1))


@pytest.mark.parametrize(
    ("name", "encoding", "header_rows", "count"),
    [
        ("dblp-four-area/paper.txt", "utf-8-sig", 0, 28_569),
        ("lastfm/tags.dat", "cp1252", 1, 11_946),
        ("lastfm/artists.dat", "utf-8", 1, 17_632),
    ],
)
def test_real_files_come_through_intact(shared_data, name, encoding, header_rows, count):
    lines = (shared_data / name).read_text(encoding).rstrip("\n").split("\n")[header_rows:]
    table = read_values([shared_data / name], root=shared_data)
    assert table.rows["value"].to_list() == [
        unicodedata.normalize("NFC", line.split("\t")[1].strip()) for line in lines
    ]
    assert (table.rows.height, table.rejects.height) == (count, header_rows)
