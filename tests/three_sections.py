"""One project with a graph, a log and a library, all of whose texts hold markup."""

from random import Random

import logs
import projects
import yaml
from serving import MARKUP
from sheets import Document

from uniz_pipeline.project.demo_library import library
from uniz_pipeline.project.examples import write_new

QUICK = {"preset": "paper", "iterations": 50, "alpha": 0.1, "beta": 0.1}


def write_pdf(path):
    document = Document(path)
    sheet = document.opening()
    sheet.rule(60, 230)
    sheet.text(60, 242, "Algorithm 1 Bubbling the largest upwards", bold=True)
    sheet.rule(60, 247)
    sheet.lines(60, 260, ["1: for each pair of neighbours do", "2:  swap them", "3: end for"])
    sheet.rule(60, 290)
    sheet.prose(60, 320, 6)
    document.write()


def _make(root):
    projects.shop(root, **QUICK, experiments={"seeds": 1})
    settings = yaml.safe_load((root / "uniz.yaml").read_text())
    (root / "shelf_names.tsv").write_text(f"s0\tSky Shelf {MARKUP}\ns1\tBréad Shelf\n")
    logs.site(root, days=3, **QUICK)
    marked = [(f"u{n}", f"comet {MARKUP}", "../a/b?c#d") for n in range(0, 12, 2)]
    rare = [(f"u{n}", f"nebula x{n}", "") for n in range(40, 48)]  # only the first word is common
    logs.write_day(root, 3, marked + rare)
    settings |= yaml.safe_load((root / "uniz.yaml").read_text())
    papers = library(Random(0))
    first = papers["papers/clustering-1.md"].decode()
    first = first.replace("to its mean", f"to its mean {MARKUP}")
    write_new(root, papers | {"papers/clustering-1.md": first.encode()})
    write_pdf(root / "papers" / "sorting.pdf")
    (root / "fixes.csv").write_text(f"file,title,year\nclustering-1.md,Centres {MARKUP},1999\n")
    ml = {"documents": "papers/*", "metadata": "fixes.csv", "topics": 4} | QUICK
    projects.write_settings(root, settings | {"libraries": {"ml": ml}})
    projects.build(root, only="shop", experiments=True)
    projects.build(root, only="site")
    projects.build(root, only="ml")


def built(tmp_path_factory):
    """Not to be changed."""
    return projects.once(tmp_path_factory, "all", _make)
