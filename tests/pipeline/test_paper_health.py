"""What `paper_health` says of a library, and what it keeps quiet about."""

from projects import build, write_settings

from uniz_pipeline.libraries.paper_health import MOST_LACKING
from uniz_pipeline.store.warehouse import Warehouse

ENTRIES = "".join(f"[{n}] A. Moss. Sieves of kind {n}. Sand, 1999.\n\n" for n in (1, 2))


def test_many_missing_years_make_one_row_and_real_faults_stand_out(tmp_path):
    texts = {f"{n:02}": f"We count {'sand ' * n}[1, 2]." for n in range(MOST_LACKING)}
    texts["cut"] = " ".join(f"So does [{n}]." for n in range(1, 10))
    texts["table"] = "See [1]. Algorithm 10% 20% and Algorithm 10% 30%."
    (tmp_path / "papers").mkdir()
    for name, text in texts.items():
        front = f"# Pass@K on beach {name}\n\n{'Ann Moss' * (name != '03')}\n\n## Abstract"
        (tmp_path / f"papers/{name}.md").write_text(
            f"{front}\n\n{text}\n\n## References\n\n{ENTRIES}"
        )
    write_settings(tmp_path, {"libraries": {"ml": {"documents": "papers/*"}}})
    build(tmp_path, until="checked_papers")
    health = Warehouse(tmp_path).section("ml")["checked_papers"].table("paper_health")
    assert health.select("file", "problem").rows() == [
        ("papers/00.md", "22 papers have no year"),
        ("papers/03.md", "no authors"),
        ("papers/cut.md", "it cites [9], but only 2 references were found"),
    ]
    assert "SELECT file FROM ml.papers WHERE year IS NULL" in health["correction"][0]
