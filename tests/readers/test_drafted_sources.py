"""What a draft says of its files stays true when they are read."""

import pytest
from projects import command

from uniz_pipeline.project.loading import load_project
from uniz_pipeline.tables.files import present_files


def drafted(tmp_path):
    command(tmp_path, "init", "project", "--from", tmp_path / "data")
    return load_project(tmp_path / "project").settings


@pytest.mark.parametrize("folder", ["{}/03/{}", "year={}/month=03/day={}", "dt={}-03-{}"])
def test_a_log_in_dated_folders_is_still_read_next_year(tmp_path, folder):
    def write(year, day):
        (path := tmp_path / "data" / folder.format(year, day)).mkdir(parents=True)
        rows = (f"u{n % 9},p{n % 7},{year}-03-{day}\n" for n in range(60))
        (path / "events.csv").write_text("user,page,time\n" + "".join(rows))

    for day in ("01", "02"):
        write(2025, day)
    (log,) = drafted(tmp_path).logs.values()
    write(2026, "09")
    assert len(present_files(tmp_path / "project", log.patterns)) == 3


def test_empty_lists_make_no_room_for_rejects(tmp_path):
    genres = ["", "Crime|Drama", "Drama|Comedy|Crime", "Comedy"]
    rows = (f"Film {n},{genres[n % 4]}\n" for n in range(60))
    (tmp_path / "data").mkdir()
    (tmp_path / "data" / "films.csv").write_text("title,genres\n" + "".join(rows))
    (graph,) = drafted(tmp_path).graphs.values()
    assert [edges.split for edges in graph.edges.values()] == ["|"]
    assert "max_rejected" not in graph.model_fields_set
