"""What is not one edge a row stops with its cause, and the advice in the message reads it."""

import gzip
import re

import polars as pl
import pytest
import yaml

from uniz_pipeline.errors import InputError
from uniz_pipeline.logs.readers import LogLayout, read_log
from uniz_pipeline.sources.location import Location
from uniz_pipeline.sources.opening import open_source
from uniz_pipeline.tables.read import read_edges


def follow(error, folder):
    """Run the query that a message gives, and return the Parquet file of its rows."""
    setting = yaml.safe_load(re.search("`(query: .*?)`", str(error.value))[1])
    with open_source(folder, Location(**setting)) as source:
        (rows,) = source.fetch(source.parts(), folder)
    return rows


@pytest.mark.parametrize(
    ("text", "cause", "expected"),
    [
        (",a,b,c\na,0,1,0\nb,2,0,0\nc,0,3,0\n", "a matrix", "a-b-1 b-a-2 c-b-3"),
        ('"a" "b" "c"\n"a" 0 1 0\n"b" 2 0 0\n"c" 0 3 0\n', "a matrix", "a-b-1 b-a-2 c-b-3"),
        (
            "user\tmug\tpen\tcap\n1\t\t2\t\n2\t1\t\t\n3\t\t\t5\n",
            "a matrix",
            "1-pen-2 2-mug-1 3-cap-5",
        ),
        (",1,2,3\n1,0,1,0\n2,0,0,1\n3,1,0,0\n", "a matrix", "1-2-1 2-3-1 3-1-1"),
        ("a,b,c\n0,1,0\n2,0,0\n0,3,0\n", "a matrix", "a-b-1 b-a-2 c-b-3"),
        ("user,mug,pen\nann,1,0\nbo,0,2\n", "a matrix", "ann-mug-1 bo-pen-2"),
        ("film,War,Noir\nUp,False,True\nRan,True,False\n", "a matrix", "Ran-War-1 Up-Noir-1"),
        ("film,War,Noir\nUp,,X\nRan,x,x\n", "a matrix", "Ran-Noir-1 Ran-War-1 Up-Noir-1"),
        (
            "a,b,c\na,c,b,d\nb,c\nb,d,a\n",
            "baskets",
            "0-a-1 0-b-1 0-c-1 1-a-1 1-b-1 1-c-1 1-d-1 2-b-1 2-c-1 3-a-1 3-b-1 3-d-1",
        ),
        ("0 7 8 9\n1 7 8\n2 8 9\n", "adjacency", "0-7-1 0-8-1 0-9-1 1-7-1 1-8-1 2-8-1 2-9-1"),
        ("0 1 0 0\n0 0 2 0\n0 0 0 0\n1 0 0 0\n", "a matrix", "0-1-1 1-2-2 3-0-1"),
        ("# x\n 0  1 0 0\n 0  0 2 NA\n 0  0 0 0\n10  0 0 0\n", "a matrix", "0-1-1 1-2-2 3-0-10"),
        (",a,b,c\na,NA,1,0\nb,2,NA,0\nc,0,3,NA\n", "a matrix", "a-b-1 b-a-2 c-b-3"),
        ("% x\n2 7 8\n0\n1 9\n2 8 9\n", "adjacency", "0-7-1 0-8-1 2-9-1 3-8-1 3-9-1"),
        ("0 7 8 9\r\n1 7\r\n2 8 9\r\n3\r\n", "adjacency", "0-7-1 0-8-1 0-9-1 1-7-1 2-8-1 2-9-1"),
        ("2 7 8\n0\n1 9\n2 8 9\n", "adjacency", "0-7-1 0-8-1 2-9-1 3-8-1 3-9-1"),
        ("# x\na,b,c,d\nb,c\nc,a,d\n", "adjacency", "a-b-1 a-c-1 a-d-1 b-c-1 c-a-1 c-d-1"),
    ],
)
@pytest.mark.parametrize("name", ["it's", "graph.txt.gz"])
def test_matrices_and_adjacency_lists(tmp_path, write, text, cause, expected, name):
    files = write(gzip.compress(text.encode()) if name.endswith("gz") else text, name)
    with pytest.raises(InputError, match=cause) as error:
        read_edges(files, root=tmp_path)
    weight = 3 if "`weight: 3`" in str(error.value) else None
    table = read_edges([follow(error, tmp_path)], root=tmp_path, weight=weight)
    rows = table.rows
    assert table.rejects.is_empty()
    assert sorted(f"{a}-{b}-{n:g}" for a, b, n, *_ in rows.rows()) == expected.split()


def test_columns_that_are_given_are_read_though_they_look_like_a_matrix(edges):
    rows, _ = edges("0 1 0 0\n0 2 0 0\n1 0 0 0\n2 0 0 0\n", columns=[1, 2])
    assert [row[:2] for row in rows] == [("0", "1"), ("0", "2"), ("1", "0"), ("2", "0")]


def test_an_access_log(tmp_path, write):
    line = '192.0.2.7 - - [14/Mar/2026:15:00:00 -0700] "GET {} HTTP/1.1" {} 5 "-" "Agent (X; Y)"\n'
    requests = [("/s?q=red+caf%C3%A9", 200), ("/a.css", 200), ("/p/mug", 200), ("/gone", 404)]
    requests += [("/s?q=caf%E9", 200), ("/s?q=node.js", 200), ("/a.jsp", 304), ("/a.js?v=2", 200)]
    [path] = write("".join(line.format(*request) for request in requests), "access_log")
    with pytest.raises(InputError, match="access log") as error:
        list(read_log(path, LogLayout({"user": 1, "page": 6}), root=tmp_path))
    assert "192.0.2.7" not in str(error.value)
    layout = LogLayout(**yaml.safe_load(re.search("`(columns: .*?)`", str(error.value))[1]))
    [table] = read_log(follow(error, tmp_path), layout, root=tmp_path)
    assert table.rows.select("user_id", pl.col("time").dt.hour(), "query", "page").rows() == [
        ("192.0.2.7", 22, "red café", None),
        ("192.0.2.7", 22, None, "/p/mug"),
        ("192.0.2.7", 22, "node.js", None),
        ("192.0.2.7", 22, None, "/a.jsp"),
    ]


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ('*Vertices 2\n1 "a"\n2 "b"\n*Edges\n1 2\n', "Pajek"),
        ("<?xml version='1.0'?>\n<graphml xmlns='x'>\n", "GraphML"),
        ("graph [\n node [\n id 1\n", "GML"),
        ("digraph G {\n a -> b;\n}\n", "Graphviz"),
    ],
)
def test_other_formats_of_graphs_are_named(edges, text, name):
    with pytest.raises(InputError, match=name):
        edges(text)


FILMS = [("Face|Off", "Action|Crime"), ("Up", "Comedy"), ("Heat", "Crime|Comedy|Action")]
GENRES = [(title, genre) for title, genres in FILMS for genre in genres.split("|")]


@pytest.mark.parametrize(
    ("spell", "split"),
    [
        ("|".join, "|"),
        ("; ".join, ";"),
        (", ".join, ","),
        (str, ","),
        (lambda genres: "{" + ",".join(genres) + "}", ","),
    ],
)
def test_lists_in_cells_ask_for_split_which_reads_them(edges, spell, split):
    text = "title\tgenres\n" + "".join(f"{t}\t{spell(g.split('|'))}\n" for t, g in FILMS)
    with pytest.raises(InputError, match=re.escape(f'Add `split: "{split}"`')):
        edges(text)
    rows, rejects = edges(text, columns=["title", "genres"], split=split)
    assert ([row[:2] for row in rows], rejects) == (GENRES, {})
    rows, _ = edges(text, columns=["genres", "title"], split=split)
    assert [row[1::-1] for row in rows] == GENRES
    assert len(edges(text, split="none")[0]) == len(FILMS)


def test_numbers_with_spaces_are_lists_and_places_are_not(edges):
    with pytest.raises(InputError, match='Add `split: " "`'):
        edges("1\t2 3 4\n2\t3\n3\t1 4\n")
    assert len(edges("1\tParis, France\n2\tFrance\n3\tRome, Italy\n4\tItaly\n")[0]) == 4


@pytest.mark.parametrize(
    "cells",
    [
        ["Austin, Texas, USA", "Texas, USA", "USA", "Lyon, Rhône, France", "Paris, France"],
        ["Kettle | Kitchen | Shop", "Kitchen | Shop", "Shop", "Hoe | Yard | Shop", "Yard | Shop"],
    ],
)
def test_addresses_and_titles_of_pages_are_not_lists(edges, cells):
    rows, _ = edges("".join(f"{n}\t{cell}\n" for n, cell in enumerate(cells)))
    assert [row[1] for row in rows] == cells


def test_split_leaves_titles_whole_where_no_film_has_two_genres(edges):
    rows, _ = edges("Face|Off,Action\nHeat,Action\nUp,Comedy\n", split="|")
    assert [row[0] for row in rows] == ["Face|Off", "Heat", "Up"]


def test_split_cuts_all_files_of_a_glob_alike(tmp_path, write):
    files = write("a|b,One\nb|c,Two\nc|a,Six\n", "a.csv") + write("d,Face|Off\n", "b.csv")
    assert read_edges(files, root=tmp_path, split="|").rows.row(-1)[:2] == ("d", "Face|Off")


def test_split_with_empty_parts_and_weights(edges):
    text = "1,a| b ||a|,2\n2,,1\n3,a||b,3|9|4\n4,a|b,1|2|3\n,a|b,1\n5,|,1\n"
    assert edges(text, split="|", weight=3) == (
        [("1", "a", 2, 1), ("1", "b", 2, 1), ("3", "a", 3, 3), ("3", "b", 4, 3)],
        {4: "its lists differ in length", 5: "no value in column 1"},
    )


def test_split_cuts_the_elements_of_list_cells_and_both_ends(edges):
    rows, _ = edges('{"a": 1, "b": ["x|y", "z"]}\n{"a": 2, "b": []}\n', split="|")
    assert [row[:2] for row in rows] == [("1", "x"), ("1", "y"), ("1", "z")]
    rows, _ = edges("a;b,x;y\nb;a,y;x\n", split=";")
    assert sorted(row[0] + row[1] for row in rows) == sorted(["ax", "ay", "bx", "by"] * 2)
    rows, _ = edges("""1\t["Moss, Ann", 'Li, Bo']\n2\t[]\n""", split=",")
    assert [row[1] for row in rows] == ["Moss, Ann", "Li, Bo"]
