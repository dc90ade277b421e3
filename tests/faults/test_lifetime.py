"""What a project holds after files have gone, and after many runs."""

from random import Random

import dagster as dg
import logs
import projects
import pytest
from stores import assert_tidy, holding

from uniz_pipeline import open_project
from uniz_pipeline.project.demo_library import library
from uniz_pipeline.project.examples import write_new
from uniz_pipeline.resources.instance import open_instance

WORD = "zyzzyq"  # its own stem


def test_a_corrected_or_deleted_file_leaves_a_graph_and_its_experiments(tmp_path):
    root = projects.shop(tmp_path, preset="paper", iterations=5, experiments={"seeds": 1})
    projects.edit(root, lambda graph: graph["edges"]["bought"].update(file="bought*.tsv"))
    (root / "bought_2.tsv").write_text(f"{WORD}\ti1\n")
    kept = {name: (root / name).read_text() for name in ("items.tsv", "kinds.tsv")}
    projects.append(root / "items.tsv", f"i1\t{WORD}\n")
    (root / "kinds.tsv").write_text(kept["kinds.tsv"].replace("k1", WORD))
    projects.build(root, experiments=True)
    assert any("experiment" in place for place in holding(root, WORD))
    (root / "bought_2.tsv").unlink()
    (root / "items.tsv").write_text(kept["items.tsv"])
    (root / "kinds.tsv").write_text(kept["kinds.tsv"])
    projects.build(root)
    assert holding(root, WORD) == []


def test_a_deleted_file_leaves_a_log_and_its_model(site):
    rows = [(f"{WORD}{n}", f"{WORD} comet", f"https://x.org/{WORD}") for n in range(5)]
    late = logs.write_day(site, 7, rows, "late.tsv", rows=0)
    projects.build(site, until="topic_space")
    assert open_project(site).similar("site", f"term:{WORD}")
    assert holding(site, WORD)
    late.unlink()
    projects.build(site)
    assert holding(site, WORD) == []


def test_a_deleted_paper_leaves_a_library_and_its_index(tmp_path):
    files = dict(list(library(Random(0)).items())[::4])
    odd = next(iter(files.values())).replace(b"shortest", WORD.encode())
    write_new(tmp_path, files | {"papers/odd.md": odd})
    ml = {"documents": "papers/*", "topics": 2, "preset": "paper"}
    projects.write_settings(tmp_path, {"libraries": {"ml": ml}})
    projects.build(tmp_path)
    assert open_project(tmp_path).search("ml", WORD)
    assert holding(tmp_path, WORD)
    (tmp_path / "papers/odd.md").unlink()
    projects.build(tmp_path)
    assert holding(tmp_path, WORD) == []
    assert open_project(tmp_path).search("ml", WORD) == []
    projects.command(tmp_path, "rollback", "ml")
    assert open_project(tmp_path).search("ml", WORD)


def size(root):
    files = {path.stat().st_ino: path.stat().st_size for path in root.glob(".uniz/**/*")}
    return sum(files.values())


@pytest.mark.parametrize(
    ("nights", "keep"), [(3, 1), pytest.param(100, None, marks=pytest.mark.slow)]
)
def test_disk_use_stays_bounded_over_nightly_runs(site, nights, keep):
    projects.append(site / "uniz.yaml", "grace_hours: 0\n" + f"keep_runs: {keep}\n" * bool(keep))
    projects.edit(site, lambda log: log.update(window_days=8), "logs")
    sizes = []
    for night in range(nights):
        logs.write_day(site, 8 + night)
        projects.build(site, history=True)
        sizes.append(size(site))
    settled = sizes[keep or 50]
    assert sizes[-1] < 1.25 * settled, sizes
    assert_tidy(site)
    with open_instance(site / ".uniz") as instance:
        assert len(instance.get_runs()) <= (keep or 50) + 1
        days = instance.get_materialized_partitions(dg.AssetKey(["site", "raw_events"]))
    assert len(days) == 8 + nights
