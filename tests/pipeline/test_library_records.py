import json
from datetime import date
from types import SimpleNamespace

import duckdb
import pytest
from lxml import etree
from projects import build, edit, write_settings

from uniz_pipeline.errors import UniZError
from uniz_pipeline.libraries import distinct_papers, parsed_papers
from uniz_pipeline.libraries.readers.read_papers import read_papers
from uniz_pipeline.queries.bibtex_export import write_bibtex
from uniz_pipeline.queries.network_export import write_gexf, write_vosviewer
from uniz_pipeline.store.warehouse import Warehouse

PEBBLES = "Sorting pebbles by their weight and colour"
SIEVES = "Shaking sieves for a very long time indeed"
GRAVEL = "Washing gravel in cold & 50% <salt> water"


def paper(root, name, title, cites=()):
    entries = "".join(f"[{n}] {text}\n\n" for n, text in enumerate(cites, 1))
    body = f"We follow the method [1, 2] in {name}.\n\n## References\n\n{entries}"
    (root / "papers").mkdir(exist_ok=True)
    (root / f"papers/{name}.md").write_text(f"# {title}\n\n## Abstract\n\nShort.\n\n{body}")


def run(root, until="checked_papers"):
    """Return the rows of each table of the assets that have been built."""
    build(root, until=until, allow_shrink=True)
    stored = Warehouse(root).section("ml").values()
    rejects = [
        row for each in stored if each.paths("rejects") for row in each.table("rejects").rows()
    ]
    last = sorted(stored, key=lambda each: each.name != "distinct_papers")
    tables = {name: each.table(name) for each in last for name in each.entry.tables}
    return SimpleNamespace(**tables | {"rejects": rejects})


@pytest.fixture
def root(tmp_path):
    cites = [f"A. Moss and B. Li. {SIEVES}. In Stones, 2011.", f"C. Reed. {GRAVEL}. Sand, 1999."]
    paper(tmp_path, "a", PEBBLES, cites)
    paper(tmp_path, "b", "Abstract", cites)
    write_settings(tmp_path, {"libraries": {"ml": {"documents": "papers/*"}}})
    return tmp_path


def test_records_join_their_papers_and_ids_and_dates_stay(root, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(distinct_papers, "date", SimpleNamespace(today=lambda: date(2001, 2, 3)))
        before = run(root)
    assert "no year" in before.paper_health["problem"]
    (root / "papers/a.md").rename(root / "papers/moved.md")
    (root / "papers/one.bib").write_text(
        f"@article{{k, title={{{PEBBLES.upper()}}}, author={{Wu, Di}}, year=2016}}\n"
        "@article{b, title={Counting grains}, author={Ng, Al}, year=2017,"
        " file={:C\\:/old/papers/b.md:Text}}\n"
        "@article{lost, title={Polishing slate}, year=1990, file={gone.pdf}}"
    )
    (root / "papers/two.bib").write_text(
        "@book{k, title={Splitting flint}} @book{again, title={Polishing Slate}, publisher={P}}"
    )
    for name in ("Chalk", "Marl"):
        (root / f"papers/{name}.json").write_text(json.dumps([{"id": "1", "title": name}]))
    after = run(root)
    texts = after.papers.filter(is_record=False)
    assert texts["paper_id"].to_list() == before.papers["paper_id"].to_list()
    assert texts.sort("year").select("title", "authors", "added").rows() == [
        (PEBBLES.upper(), ["Di Wu"], date(2001, 2, 3)),
        ("Counting grains", ["Al Ng"], date(2001, 2, 3)),
    ]
    records = after.papers.filter("is_record")
    assert sorted(records["title"]) == ["Chalk", "Marl", "Polishing slate", "Splitting flint"]
    assert date(2001, 2, 3) not in records["added"]
    assert after.paper_health["problem"].to_list() == ["its record's file is missing: gone.pdf"]


def test_metadata_corrects_and_a_record_of_no_paper_is_no_fault(root):
    (root / "all.ris").write_text(
        f"TY  - JOUR\nTI  - {PEBBLES}\nAU  - Wu, Di\nPY  - 2016\nER  -\n"
        "TY  - JOUR\nTI  - Mud\nER  -\n"
    )
    (root / "fix.csv").write_text("file,year,checked\na.md,2015,\nb.md,,yes\n")
    edit(root, lambda ml: ml.update(metadata=["all.ris", "fix.csv"]), "libraries")
    found = run(root)
    assert found.papers.filter(title=PEBBLES).select("authors", "year").rows() == [
        (["Di Wu"], 2015)
    ]
    assert found.rejects == [("all.ris", 6, "the record names no paper of the library: Mud")]
    assert (found.papers.height, found.paper_health.height) == (2, 0)


def test_records_that_differ_are_kept_apart_and_repeats_keep_both_keys(root):
    twins = [
        ("title={Handbook of flint}, author={Wu, Di}, volume=1", "volume=2"),
        ("title={Editorial}, year=2010, journal={Stones}", "journal={Sand}"),
        ("title={Lifting rocks}, author={Wu, Di}, year=2010, pages={1--9}", "pages={30--52}"),
        ("title={Home page}, url={https://example.org/a}", "url={https://example.org/b}"),
        (
            "doi={10.1000/book}, title={The long tale of chalk and marl I}",
            "title={The long tale of chalk and marl II}",
        ),
        ("title={Dust}, author={Ng, Al}, doi={10.1000/j.1}", "doi={10.1000/j.12}"),
    ]
    entries = [e for one, other in twins for e in (one, f"{one.rpartition(', ')[0]}, {other}")]
    entries += ["title={Polishing slate}, pages={1--9}", "title={Polishing Slate}, pages={1-9}"]
    entries += ["doi={10.1000/untitled}"]
    text = "".join(f"@misc{{k{n}, {entry}}}\n" for n, entry in enumerate(entries))
    (root / "papers/own.bib").write_text(text)
    found = run(root)
    leads_to = dict(found.work_aliases.rows())
    assert found.papers.filter("is_record").height == len(entries) - 1
    assert leads_to["k12"] == leads_to["k13"]


def test_a_record_does_not_take_over_an_unrelated_paper(root):
    (root / "papers/c.md").write_text(
        "---\ntitle: Rolling stones\nauthor: Di Wu\nyear: 1992\n---\n\nThey gather no moss."
    )
    (root / "all.bib").write_text(
        "@misc{a, title={Quantum gravity today}, file={/elsewhere/a.md}}\n"
        "@book{c, title={Rolling stones: an introduction}, author={Wu, Di}, year=2018}"
    )
    (root / "empty.bib").write_text("% no entries yet\n")
    edit(root, lambda ml: ml.update(metadata=["all.bib", "empty.bib"]), "libraries")
    assert {PEBBLES, "Rolling stones"} <= set(run(root).papers["title"])


@pytest.mark.parametrize(("author", "year"), [("Wu, Di", 2020), ("Ng, Al", 1992)])
def test_a_bare_file_name_joins_only_if_the_authors_may_agree(root, author, year):
    (root / "papers/main.md").write_text(
        "---\ntitle: Rolling stones\nauthor: Di Wu\nyear: 1992\n---\n\nThey gather no moss."
    )
    (root / "all.bib").write_text(
        f"@misc{{a, title={{Stones, rolling on}},"
        f" author={{{author}}}, year=2020, file={{/main.md}}}}"
    )
    edit(root, lambda ml: ml.update(metadata="all.bib"), "libraries")
    assert run(root).papers.filter(file="papers/main.md")["year"].to_list() == [year]


def test_a_link_outlasts_adding_retitling_and_removing_a_paper(root):
    def leads_to(found, old):
        return dict(found.work_aliases.rows()).get(old, old)

    (cited,) = run(root).works.filter(title=SIEVES)["work_id"]
    paper(root, "c", SIEVES)
    found = run(root)
    ((added, year),) = found.papers.filter(title=SIEVES).select("paper_id", "year").rows()
    assert (leads_to(found, cited), year) == (added, 2011)
    paper(root, "c", SIEVES.replace("Shaking", "Shakng"))
    ((misread,),) = run(root).papers.filter(title=SIEVES).select("paper_id").rows()
    (root / "papers/c.md").unlink()
    found = run(root)
    assert misread != added
    assert leads_to(found, added) == leads_to(found, misread) == cited


def test_a_rejected_pdf_is_tried_again_once_ocr_is_installed(root, monkeypatch):
    (root / "papers/scan.pdf").write_bytes(b"%PDF")
    parsed, refused = [], {"papers": [], "rejects": [(None, "it needs tesseract")]}
    real = parsed_papers.parse_files

    def parse(paths, *rest):
        parsed.append([path.name for path in paths])
        return [refused if p.suffix == ".pdf" else next(real([p], *rest)) for p in paths]

    monkeypatch.setattr(parsed_papers, "parse_files", parse)
    for program in (None, None, "tesseract"):
        monkeypatch.setattr(
            parsed_papers, "shutil", SimpleNamespace(which={"tesseract": program}.get)
        )
        build(root, until="documents")
    assert parsed == [["a.md", "b.md", "scan.pdf"], ["scan.pdf"]]


def test_exports(root):
    (root / "papers/own.bib").write_text(
        f"@inproceedings{{Mine:1, title={{{PEBBLES}}}, booktitle={{Stones}}, pages={{1--9}},"
        " author={Garc{\\'i}a Moss, Ann and {Sand and Co} and de Neil, Jr., Tom}, year=2016}"
    )
    found, con = run(root, until="markov_clusters"), duckdb.connect()
    for name in ("works", "papers", "entries", "clusters", "cluster_keywords", "cocitations"):
        con.register(name, getattr(found, name))
    write_bibtex(con, root / "x.bib", root, root)
    records, rejects = read_papers(root / "x.bib")
    by_key = {record.entry["key"]: record for record in records}
    assert (len(by_key), rejects) == (4, [])
    assert "{1--9}" in (root / "x.bib").read_text()
    assert by_key["reed1999washing"].title == GRAVEL
    assert by_key["Mine:1"].entry["families"] == ["García Moss", "Sand and Co", "de Neil Jr."]
    assert "de Neil, Jr., Tom" in (root / "x.bib").read_text()
    assert by_key["Mine:1"].entry["files"] == ["papers/a.md"]

    write_gexf(con, root / "x.gexf")
    graph = etree.parse(root / "x.gexf")
    assert {node.get("label") for node in graph.iter("{*}node")} == {SIEVES, GRAVEL}
    assert len(list(graph.iter("{*}edge"))) == 1
    write_vosviewer(con, root / "x.json")
    network = json.loads((root / "x.json").read_text())["network"]
    assert sorted(item["scores"]["Year"] for item in network["items"]) == [1999, 2011]
    assert [(item["cluster"], item["weights"]["Citations"]) for item in network["items"]] == [
        (1, 2)
    ] * 2
    assert not any("<salt>" in item["description"] for item in network["items"])
    assert [(link["source_id"], link["target_id"]) for link in network["links"]] == [(1, 2)]

    write_bibtex(con, root / "x.bib", root, root, min_citations=3)
    assert {PEBBLES, "b"} == {record.title for record in read_papers(root / "x.bib")[0]}
    write_gexf(con, root / "x.gexf", min_citations=2)
    with pytest.raises(UniZError, match="so many citations"):
        write_gexf(con, root / "x.gexf", min_citations=3)
