"""Tables as tools export them give the clean table, and data that only looks odd is kept."""

import pytest

from uniz_pipeline.errors import InputError
from uniz_pipeline.logs.readers import LogLayout, read_log
from uniz_pipeline.tables.read import ReadOptions, read_edges, read_lists, read_values

CLEAN = [("ann", "mug", 2), ("ann", "pen", 3), ("bo", "mug", 1), ("cy", "cap", 4)]
NAMED = {"columns": ["user", "item"], "weight": "n"}


def lines(template, first=0):
    return "".join(template.format(*row, i=n + first) + "\n" for n, row in enumerate(CLEAN))


def data(result):
    """Return the edges, having checked that no row was rejected as faulty."""
    rows, rejects = result
    assert all(reason.startswith(("header", "not data")) for reason in rejects.values()), rejects
    return [row[:3] for row in rows]


def pairs(result):
    return [row[:2] for row in data(result)]


BODY = lines("{},{},{}")
TABLE = "user,item,n\n" + BODY
EXPORTS = {
    "pandas": ",user,item,n\n" + lines("{i},{},{},{}"),
    "pandas twice": ",Unnamed: 0,user,item,n\n" + lines("{i},{i},{},{},{}"),
    "reset_index": "index,user,item,n\n" + lines("{i},{},{},{}", 7),
    "numbered": "#,user,item,n\n" + lines("{i},{},{},{}", 1),
    "write.csv": '"","user","item","n"\n' + lines('"{i}","{}","{}",{}', 1),
    "write.table": '"user" "item" "n"\n' + lines('"{i}" "{}" "{}" {}', 5),
    "write.table, no quotes": "user item n\n" + lines("{i} {} {} {}", 1),
    "write.table, tabs": "user\titem\tn\n" + lines("{i}\t{}\t{}\t{}", 3),
    "comments": "# Orders, by day; v2\n#\n" + TABLE + "# end of file\n",
    "numpy": "# user,item,n\n" + BODY,
    "w3c": "#Version: 1.0\n#Fields: user item n\n" + lines("{} {} {}") + "#Date: 2026-03-14\n",
    "total": TABLE + "Total,,10\n",
    "total, in the second column": TABLE + ",Grand Total,10\n",
    "total first": "user,item,n\n,,10,Grand total\n" + BODY,
    "bare sum": TABLE + ",,10\n",
    "counted total": TABLE + "Total (4 rows),,10\n",
    "second table with a name of the first": TABLE + "\nitem,price\nmug,3\npen,4\n",
    "margins": TABLE + "Total,All,10\n",
    "total of more rows": TABLE + "\nSumme,,250\n",
    "subtotals": TABLE.replace("bo,", "ann Total,,5\nbo,") + "Grand Total,,10\n",
    "second table": TABLE + "\nCountry,Device,Users\nFrance,mobile,300\nSpain,desktop,200\n",
    "second table with a title": TABLE + ",,\nBy land,,\nLand,Gerät,Zahl\nPeru,mobil,3\n",
    "narrower second table": TABLE + "\n# Days\nWeekday,Sold\nMonday,3\nFriday,7\n",
    "psql": " user | item | n\n------+------+---\n" + lines(" {} | {} | {}") + "(4 rows)\n",
    "markdown": "| user | item | n |\n|---|---|---|\n" + lines("| {} | {} | {} |"),
    **{mark: TABLE.replace(",", mark) for mark in ["::", "||", "|~|", "<SEP>", "\x01", ";;"]},
    "ncbi": TABLE.replace(",", "\t|\t").replace("\n", "\t|\n"),
}


@pytest.mark.parametrize("name", EXPORTS)
def test_an_export_gives_the_clean_table(edges, name):
    assert data(edges(EXPORTS[name], **NAMED)) == CLEAN
    if name not in ("w3c", "markdown"):
        assert pairs(edges(EXPORTS[name])) == [row[:2] for row in CLEAN]


@pytest.mark.parametrize("weight", [3, 4])
def test_a_weights_number_may_count_the_index_or_not(edges, notes, weight):
    assert data(edges(EXPORTS["pandas"], weight=weight)) == CLEAN
    assert "columns 2 and 3 are read" in notes[0]


def test_an_index_that_is_asked_for_or_is_the_id_stays(tmp_path, write, edges):
    assert pairs(edges(EXPORTS["pandas"], columns=[1, 2]))[0] == ("0", "ann")
    assert pairs(edges(",item\n0,mug\n1,pen\n")) == [("0", "mug"), ("1", "pen")]
    assert pairs(edges(",item,count\nann,mug,1\nbo,pen,2\n")) == [("ann", "mug"), ("bo", "pen")]
    for text in [",title,year\n5,Up,2009\n6,It,2017\n", ",id,name\n0,5,Up\n1,6,It\n"]:
        names = read_values(write(text), root=tmp_path).rows
        assert names.select("id", "value").rows() == [("5", "Up"), ("6", "It")]


@pytest.mark.parametrize("text", ["id,name\n1,Moss, Ann\n2,Li, Bo\n", "id name\n1 A Mo\n2 B Li\n"])
def test_unquoted_text_is_not_taken_for_row_names(edges, text):
    rows, rejects = edges(text, columns=["id", "name"])
    assert (rows, list(rejects)) == ([], [2, 3])
    assert "put quotes around text" in rejects[2]


@pytest.mark.parametrize(
    "text",
    [
        "#python,ann,1\n#rust,bo,2\nc,cy,3\n#go,ann,1\n",
        "#python,ann,1\n#rust,bo,2\n2026,cy,3\n#go,ann,1\n",
        "# 1 dad,mug,1\nred mug,mug,2\n% off deals,sale,3\n",
        "ann,mug,1\nbo,mug,2\nTotal,oil,3\n",
        "Total,7,1\nShell,8,2\nTotal,9,1\n",
        "ann,total,1\nbo,sum,2\n7,total,3\n",
        "ann,mug,1\nbo,pen,2\n\ncy,cap,3\ndi,hat,4\n",
        "std::map,std::set,1\nstd::set,std::list,2\nstd::map,std::list,1\n",
        "C:\\new\\table.txt,$\\nu$,1\nDOMAIN\\tom,\\\\nas\\docs,2\n",
        "corp\\tom,corp\\nina,1\ncorp\\bo,corp\\rae,2\n",
        "1.0,007,1\n1,7,2\n1.5,7,2\n",
        "Moss Ann,Kettle | Shop,1\nLi Bo,Mug | Shop,1\nLi Bo,Shop,1\n",
        "ann,red|XL,1\nbo,red|S,1\ncy,blue|XL,1\n",
        "3,4,2\n1,2,5\n2,3,1\n",
        "1,10,5,0\n2,10,3,1\n3,11,4,0\n4,12,1,0\n",
    ],
)
def test_data_that_looks_odd_is_kept(edges, text):
    rows = [line.split(",") for line in text.splitlines() if line]
    assert edges(text, weight=3)[1] == {}
    assert data(edges(text, weight=3)) == [(row[0], row[1], float(row[2])) for row in rows]


def test_one_bad_row_after_a_gap_does_not_end_the_table(edges):
    rows, rejects = edges(TABLE + "\ndi,hat,many\nann,cap,1\n", **NAMED)
    assert (len(rows), rejects) == (5, {7: "the weight 'many' is not a number"})


@pytest.mark.parametrize("odd", ["guest,lamp", "book,author"])
@pytest.mark.parametrize("place", [0, 1, 5, 490])
def test_an_odd_row_does_not_end_a_file_with_an_empty_line_after_each_row(edges, odd, place):
    rows = [f"{n},mug" for n in range(500)]
    rows.insert(place, odd)
    text = "".join(f"{row}\r\r\n" for row in ["user,item", *rows])  # Python's csv on Windows
    assert len(pairs(edges(text, columns=["user", "item"]))) == len(rows)


@pytest.mark.parametrize("odd", ["guest,lamp", "book,lamp"])
def test_an_odd_row_after_a_gap_is_data_if_the_same_items_go_on_below_it(edges, odd):
    assert len(pairs(edges(f"user,item\n1,mug\n2,pen\n\n{odd}\n3,hat\n4,cap\n5,mug\n"))) == 6


SALES = [(f"u{n % 7}", ("mug", "pen", "hat")[n % 3], 2.0) for n in range(12)]
SOLD = "".join(f"{user},{item},2\n" for user, item, _ in SALES)


@pytest.mark.parametrize("stray", ["March orders", "zed,"])
def test_nor_does_a_row_of_one_cell_end_a_table_that_goes_on(edges, stray):
    rows, _ = edges(f"user,item\n{SOLD}\n{stray}\nzoe,book\n{SOLD}".replace(",2\n", "\n"))
    assert len(rows) == 2 * len(SALES) + 1


@pytest.mark.parametrize(
    "end",
    [
        "All,All,24\n",
        "Total,12 items,24\n",
        "Total for all users,-,24\n",
        "\nBuyer,Town,Spent\n" + "".join(f"u{n},Leeds,200\n" for n in range(7)),
        "\nReturns\nWho,What,Refund\nu1,mug,99\nu2,pen,99\n",
        "\nReturns\nCustomer,Returned,Refund\nu1,mug,99\nu2,pen,99\n",
    ],
)
def test_what_ends_a_longer_table(edges, end):
    assert data(edges(f"user,item,n\n{SOLD}{end}", **NAMED)) == SALES


def test_nor_does_a_guest_end_a_table_that_is_sorted_by_item(edges):
    mugs, pens = ("".join(f"u{n},{item}\n" for n in range(9)) for item in ("mug", "pen"))
    assert len(pairs(edges(f"user,item\n{mugs}\nguest,pen\n{pens}"))) == 19


@pytest.mark.parametrize("odd", ["u1,POST,Feb", "zoe,POST,Feb", "u1,POST,Mar"])
def test_nor_does_a_word_for_a_number_end_a_table_if_its_other_cells_come_again(edges, odd):
    jan, feb = ("".join(f"u{n % 5},{n % 4},{m}\n" for n in range(20)) for m in ("Jan", "Feb"))
    assert len(pairs(edges(f"user,item,month\n{jan}\n{odd}\n{feb}"))) == 41


def test_most_of_a_file_is_not_left_out_on_a_guess(edges):
    with pytest.raises(InputError, match="line 15 may start a second table"):
        edges(f"user,item,n\n{SOLD}\nMarch\nzoe,book,many\n{SOLD * 2}", **NAMED)


@pytest.mark.parametrize("ones", [0, 1])
def test_the_sum_of_a_column_of_zeros_makes_no_total(edges, ones):
    rows = "".join(f"q{n},p{n % 4},2,{int(n < ones)}\n" for n in range(20))
    text = f"user,item,n,bought\n{rows}all inclusive,hotels,7,{ones}\n"
    assert data(edges(text, **NAMED))[-1] == ("all inclusive", "hotels", 7)


def test_named_ends_with_columns_that_may_be_empty_are_no_baskets(edges):
    ends = [",,", ",3,", ",4,5"]
    rows = "".join(f"{n % 7},{n % 5}{ends[n % 3]}\n" for n in range(30))
    assert len(pairs(edges(f"src,dst,w,age\n{rows}"))) == 30


def test_a_last_row_that_only_starts_like_a_total_is_data(edges):
    assert len(data(edges(f"user,item,n\n{SOLD}All Saints,hat,25\n", **NAMED))) == len(SALES) + 1


@pytest.mark.parametrize("comment", ["#2024-01-05 crawl", "#SHA256 checked", "#2024 web graph"])
def test_a_code_and_words_above_pairs_of_numbers_are_a_comment(edges, comment):
    assert len(pairs(edges(f"{comment}\n" + "".join(f"{n} 7\n" for n in range(20))))) == 20


def test_a_lone_mark_above_row_numbers_is_a_header_even_if_no_row_has_a_word(edges):
    assert pairs(edges("#,user,item\n1,u0,p0\n2,u1,p1\n3,u0,p2\n"))[0] == ("u0", "p0")


@pytest.mark.parametrize("item", ["mug", "7"])
def test_a_code_among_numbers_is_no_comment(edges, item):
    text = "".join(f"{n},{item}\n" for n in range(1000, 1020)) + "#1020-B,pen\n"
    assert pairs(edges(text))[-1] == ("#1020-B", "pen")


def test_row_names_are_noted_and_are_not_the_ids_that_a_header_names(edges, notes):
    edges(EXPORTS["write.table, tabs"], **NAMED)
    assert "header is one name short" in notes[0]
    rows, rejects = edges("id\ttext\n10\tsome\tmore\n", columns=["id", "text"], text=True)
    assert (rows, list(rejects)) == ([], [2])


def test_one_stray_fraction_does_not_make_versions_of_all_ids(edges):
    text = "".join(f"u,{n}.0\n" for n in range(30)) + "u,1.5\n"
    assert [item for _, item in pairs(edges(text))] == [*map(str, range(30)), "1.5"]


def test_a_user_is_spelled_alike_whoever_else_is_in_the_file(tmp_path, write):
    [path] = write("12.0,1.0\n1.5,1.5\n")
    [table] = read_log(path, LogLayout({"user": 1, "page": 2}), root=tmp_path)
    assert table.rows.select("user_id", "page").rows() == [("12", "1.0"), ("1.5", "1.5")]


def test_the_table_goes_on_where_its_header_comes_again(edges):
    assert data(edges(EXPORTS["second table"] * 2, **NAMED)) == CLEAN * 2
    with pytest.raises(InputError, match="line 7 starts a second table"):
        edges(TABLE + "\nitem,user,n\nhat,di,1\n", **NAMED)


def test_a_later_table_is_found_by_its_names(edges):
    first = "day,visits\n" + "".join(f"{n},5\n" for n in range(80))
    assert data(edges(f"{first}\n{TABLE}", **NAMED)) == CLEAN


RING = [(str(n), str(n % 6 + 1)) for n in range(1, 7)] + [("1", "4")]
EDGES = "".join(f"{a} {b}\n" for a, b in RING)


@pytest.mark.parametrize(
    "text",
    [
        "# Directed graph: ring.txt, v1\n# Nodes: 6 Edges: 7\n# FromNodeId\tToNodeId\n"
        + EDGES.replace(" ", "\t"),
        "% sym unweighted\n% 7 6 6\n" + EDGES,
        "%%MatrixMarket matrix coordinate pattern general\n%made by hand\n6 6 7\n" + EDGES,
        "6 6 7\n" + EDGES,
        "6 7\n" + EDGES,
        "7\n" + EDGES,
        "// made by hand\n" + EDGES.replace("2 3", "2 3 # a bridge"),
        EDGES.replace("4 5", "#second half\n4 5"),
        EDGES.replace("\n", " {'weight': 2, 'kind': 'a b'}\n"),
    ],
)
def test_edge_lists_of_graph_collections(edges, text):
    assert edges(text)[1] == {}
    assert pairs(edges(text)) == RING


@pytest.mark.parametrize(
    "text",
    [
        ",0,1\n0,ann,mug\n1,bo,pen\n",
        ",user,item\n2026-03-01,ann,mug\n2026-03-02,bo,pen\n",
        "user,item\nann,mug\nbo,pen\nTotal,2\n",
        "user,item\nann,mug\nbo,pen\n\nRegion,Boss\nNorth,Kim\nSouth,Lee\n",
    ],
)
def test_exports_of_two_columns(edges, text):
    assert pairs(edges(text)) == [("ann", "mug"), ("bo", "pen")]


def test_a_first_column_that_may_be_an_index_is_mentioned(edges, notes):
    assert pairs(edges(lines("{i},{},{}")))[0] == ("0", "ann")
    assert notes == ["data.txt: column 1 counts the rows. If it is no id, set `columns`."]


def test_matrix_market(edges):
    text = "%%MatrixMarket matrix coordinate real symmetric\n3 3 2\n2 1 0.5\n3 3 2\n"
    assert data(edges(text, weight=3)) == [("2", "1", 0.5), ("1", "2", 0.5), ("3", "3", 2)]
    with pytest.raises(InputError, match="cut short: it has 2 of its 5"):
        edges(text.replace("3 3 2", "3 3 5", 1))


def test_weights_of_networkx(edges):
    text = "a b {'weight': 2.5}\nb c {}\nc a {'kind': 'x', 'weight': 3}\n"
    assert data(edges(text, weight=3)) == [("a", "b", 2.5), ("b", "c", 1), ("c", "a", 3)]


def test_long_separators(edges):
    text = "1::Up, Away: Part 2 (1995)::Comedy|Drama\n2::Face|Off::Action|Crime\n"
    assert pairs(edges(text, text=True)) == [("1", "Up, Away: Part 2 (1995)"), ("2", "Face|Off")]
    assert pairs(edges("1||x|a\n2||y|b\n", columns=[1, 3])) == [("1", "x"), ("2", "y")]
    assert pairs(edges("1||x\n2||y\n", columns=[1, 3])) == [("1", "x"), ("2", "y")]
    options = ReadOptions(separator=" -> ")
    assert pairs(edges('a -> "b -> c"\nd -> e\n', options=options)) == [("a", "b -> c"), ("d", "e")]


@pytest.mark.parametrize(
    ("text", "texts"),
    [
        ('1,"A 12\\" pan, iron"\n2,\\N\n3,"C:\\\\"\n', ['A 12" pan, iron', "", "C:\\"]),
        ("1\tone\\ntwo\\tthree\n2\t\\N\n3\ta\\\\nb \\\\N\n", ["one\ntwo\tthree", "", "a\\nb \\N"]),
        ("1\tone\\\ntwo\\\tthree\n2\t\\N\n", ["one\ntwo\tthree", ""]),
        ("1\tOne.\\nTwo.\n2\tThree\n", ["One.\nTwo.", "Three"]),
        ("1,salt\\, fine\n2,oil\n", ["salt, fine", "oil"]),
        ('1,"a \\"b\\", c \\d"\n', ['a "b", c \\d']),
        ('1,"M\\""uller, J"\n2,"C:\\"\n', ['M\\"uller, J', "C:\\"]),
        ("1\t\\N\n2\t\\alpha and \\nu\n", ["", "\\alpha and \\nu"]),
        ('"1","N\n"2","N,Y"\n', ["", "N,Y"]),
    ],
)
def test_escapes_and_nulls_of_databases(edges, text, texts):
    assert [row[1] for row in data(edges(text, text=True))] == texts


def test_one_id_in_two_spellings(tmp_path, write):
    files = write("Zo\u00eb,12\nbo,A7\n", "a.csv") + write("Zoe\u0308,12.0\nbo,007\n", "b.csv")
    rows = read_edges(files, root=tmp_path).rows.select("reader", "writer").rows()
    assert rows == [("Zoë", "12"), ("bo", "A7"), ("Zoë", "12"), ("bo", "007")]
    files = write("12.0,2.0\n13.0,Cafe\u0301\n")
    names = read_values(files, root=tmp_path).rows.select("id", "value")
    assert names.rows() == [("12", "2.0"), ("13", "Café")]
    catalogue = read_lists(files, 1, {"name": 2}, root=tmp_path).rows.select("id", "name")
    assert catalogue.rows() == [("12", ["2.0"]), ("13", ["Café"])]


def test_versions_stay_in_every_file_of_a_glob(tmp_path, write):
    files = write("a,1.0\nb,2.0\n", "a.csv") + write("c,1.0\nd,1.10\n", "b.csv")
    assert list(read_edges(files, root=tmp_path).rows["writer"]) == ["1.0", "2.0", "1.0", "1.10"]


@pytest.mark.parametrize(
    ("row", "cause"),
    [
        ("3,4,5", "more numbers than"),
        ('3,"a, b', "a quote is not closed"),
        ("3,a, b", "put quotes"),
    ],
)
def test_a_wide_row_gets_its_own_cause(edges, row, cause):
    assert cause in edges(f"1,2\n2,3\n{row}\n")[1][3]
