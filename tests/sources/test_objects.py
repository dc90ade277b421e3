"""Tables from object storage."""

import os

import polars as pl
import pytest
from daemon import free_port

from uniz_pipeline.errors import InputError
from uniz_pipeline.graphs.bibliographies import read_bibliography
from uniz_pipeline.sources.location import Location
from uniz_pipeline.sources.opening import open_source
from uniz_pipeline.tables.files import display_name


def contents(root, *patterns, optional=False):
    with open_source(root, Location(patterns), optional) as source:
        files = source.fetch(source.parts(), root)
        return {display_name(file, root): file.read_bytes() for file in files}


def test_a_glob_gives_each_object_once_beside_local_files(bucket, tmp_path):
    for key in ("_in/a.csv", "_in/d=1/b [1].csv", "_in/_SUCCESS", "_in/_temporary/c.csv", "x.csv"):
        bucket.pipe(key, key.encode())
    (tmp_path / "mine.csv").write_bytes(b"mine")
    url = f"s3://{bucket.path}/_in"
    assert contents(tmp_path, f"{url}/**", f"{url}/a.csv", "*.csv") == {
        "mine.csv": b"mine",
        f"{url}/a.csv": b"_in/a.csv",
        f"{url}/d=1/b [1].csv": b"_in/d=1/b [1].csv",
    }


def test_an_object_that_is_replaced_during_a_read_stops_it(bucket, tmp_path):
    bucket.pipe("a.csv", b"1,2")
    with open_source(tmp_path, Location((f"s3://{bucket.path}/*",))) as source:
        bucket.pipe("a.csv", b"1,3")
        with pytest.raises(InputError, match=r"a\.csv: it changed or broke off"):
            next(source.fetch(source.parts(), tmp_path))


@pytest.mark.parametrize("pattern", ["a.csv", "*.csv", "in/**/*.csv"])
def test_a_wrong_key_is_never_taken_for_no_files(bucket, tmp_path, monkeypatch, pattern):
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "not-the-secret")
    with pytest.raises(InputError, match="cannot be read") as caught:
        contents(tmp_path, f"s3://{bucket.path}/{pattern}", optional=True)
    assert os.environ["AWS_SECRET_ACCESS_KEY"] not in str(caught.value)


def test_nor_is_a_server_that_is_down(bucket, tmp_path, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{free_port()}")
    with pytest.raises(InputError, match="Could not connect"):
        contents(tmp_path, f"s3://{bucket.path}/*", optional=True)


@pytest.mark.parametrize("pattern", ["a.csv", "*.csv", "in/**/*.csv"])
def test_nor_is_a_bucket_that_does_not_exist(bucket, tmp_path, pattern):
    assert not contents(tmp_path, f"s3://{bucket.path}/{pattern}", optional=True)
    with pytest.raises(InputError, match=r"bucket .*does not exist"):
        contents(tmp_path, f"s3://mistyped/{pattern}", optional=True)


def test_a_folder_or_another_scheme_is_explained(bucket, tmp_path):
    bucket.pipe("in/a.csv", b"1,2")
    with pytest.raises(InputError, match=r"end the URL with /\*"):
        contents(tmp_path, f"s3://{bucket.path}/in")
    with pytest.raises(InputError, match=r"only s3://.* URLs are read"):
        contents(tmp_path, "ftp://127.0.0.1/a.csv")


def test_sql_reads_objects_too(bucket, tmp_path):
    bucket.pipe("a.csv", b"x,y\nann,mug\n")
    location = Location(query=f"SELECT y FROM 's3://{bucket.path}/*.csv'")
    with open_source(tmp_path, location) as source:
        assert pl.read_parquet(*source.fetch(source.parts(), tmp_path)).rows() == [("mug",)]
    assert location.is_remote


def bibliography(root, pattern, format):
    with open_source(root, Location((pattern,))) as source:
        (copies := root / "copies").mkdir(exist_ok=True)
        files = list(source.fetch(source.parts(), copies))
    return read_bibliography(files, root=root, format=format)


def test_the_names_of_an_openalex_snapshot_count_in_a_bucket_too(bucket, tmp_path):
    bucket.pipe("manifest", b'{"entries": []}')
    for day, title in (("2025-01-01", "Old"), ("2025-02-01", "New")):
        bucket.pipe(f"updated_date={day}/part", f'{{"id": "W1", "title": "{title}"}}'.encode())
    read = bibliography(tmp_path, f"s3://{bucket.path}/**", "openalex")
    assert (list(read.papers["title"]), read.rejects.height) == (["New"], 0)


def test_the_dtd_of_dblp_in_a_bucket_is_in_the_project(bucket, tmp_path):
    paper = '<article key="a"><title>G&ouml;del</title></article>'
    bucket.pipe("dblp.xml", f'<!DOCTYPE dblp SYSTEM "dblp.dtd"><dblp>{paper}</dblp>'.encode())
    url = f"s3://{bucket.path}/dblp.xml"
    with pytest.raises(InputError, match="in the project's folder"):
        bibliography(tmp_path, url, "dblp")
    (tmp_path / "dblp.dtd").write_text('<!ENTITY ouml "&#246;">')
    assert list(bibliography(tmp_path, url, "dblp").papers["title"]) == ["Gödel"]
