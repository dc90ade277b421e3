"""Fuzzes the parsers of papers, for crashes and for time that grows faster than the input.

    python tests/fuzz.py --seconds 60 --seed 1 [FOLDER ...]

The papers in the folders serve as further seeds. The input of each finding is saved.
"""

import argparse
import gc
import json
import random
import re
import signal
import sys
import tempfile
import time
import traceback
from contextlib import suppress
from functools import partial
from itertools import count
from pathlib import Path

import polars as pl
from documents import fuzz_seeds as seeds
from sheets import Document

from uniz_pipeline.errors import InputError
from uniz_pipeline.libraries.extraction.annotate import annotate
from uniz_pipeline.libraries.extraction.frames import PAPERS, REFERENCES
from uniz_pipeline.libraries.extraction.references import complete
from uniz_pipeline.libraries.readers.bibtex import read_bibtex
from uniz_pipeline.libraries.readers.latex import to_latex
from uniz_pipeline.libraries.readers.paper import Reference
from uniz_pipeline.libraries.readers.read_papers import read_papers
from uniz_pipeline.libraries.works.match_works import match_works

PUMPED = 8000  # characters in the smallest of the inputs whose times are compared
STEEP = 8  # four times the input takes 4 times as long if linear, and 16 times if quadratic
PATIENCE = 10  # CPU seconds for one input


def parse(path):
    papers = read_papers(path)[0]
    for paper in papers:
        # Written out as the worker does, since rows that share a long text cost nothing till then.
        rows = [paper, annotate(paper)]
        json.dumps(rows, default=vars, ensure_ascii=False, allow_nan=False).encode()
    return papers


def run_file(suffix, text, folder):
    path = folder / f"paper{suffix}"
    path.write_bytes(text.encode(errors="replace"))
    return parse(path)


def run_records(suffix, text, folder):
    """Also writes each title as the export does. That must be one entry, whatever the title."""
    for paper in run_file(suffix, text, folder)[:5]:
        (_,), rejects = read_bibtex(f"@misc{{k, title = {{A {to_latex(paper.title)}}}}}")
        assert not rejects


def run_reference(text, _):
    complete([Reference(text)])


def run_works(text, _):
    rows = [
        vars(complete([Reference(line)])[0]) | {"paper_id": f"p{n % 3}", "reference": n}
        for n, line in enumerate(re.sub(r"(?m)^\[\d+\] ", "", text).split("\n"))
    ]
    own = [
        row | {"paper_id": f"p{n}", "authors": row["surnames"]} for n, row in enumerate(rows[::4])
    ]
    overrides = [(rows[0]["title"] or "", rows[-1]["title"] or "")]
    same, different = (overrides, []) if len(rows) % 2 else ([], overrides)
    match_works(pl.DataFrame(own, PAPERS), pl.DataFrame(rows, REFERENCES), same, different)


def run_pages(text, folder):
    document = Document(folder / "paper.pdf")
    sheet, y = document.page(), 0
    lines = re.findall(r"(?m)^(\d{1,4}) (-?\d{1,4}) (\d{1,3}) (\*?)(.*)", text, re.ASCII)
    for left, step, size, bold, words in lines:
        y = (y + int(step)) % 790
        if words == "page":
            sheet, y = document.page(), 0
        elif words == "rule":
            sheet.rule(int(left), y)
        elif words in seeds.OPERATORS:
            sheet.operators.append(seeds.OPERATORS[words])
        else:
            words = words.encode("latin-1", "replace").decode("latin-1").replace("\\", "")
            sheet.text(int(left), y, words, int(size), bool(bold))
    parse(document.write())


# For each kind of input: how it is run, its seeds, and its tokens beside the words.
KINDS = {
    "text": (
        partial(run_file, ".md"),
        [seeds.MARKDOWN, seeds.TEXT, seeds.FRONT_MATTER],
        seeds.LINES,
    ),
    "xml": (partial(run_file, ".xml"), [seeds.TEI, seeds.JATS], seeds.ELEMENTS),
    "json": (partial(run_file, ".json"), [seeds.S2ORC, seeds.RECORDS, seeds.CSL], seeds.LINES),
    "bibtex": (partial(run_records, ".bib"), [seeds.BIBTEX], seeds.BIBTEX_PIECES),
    "ris": (partial(run_records, ".ris"), [seeds.RIS], seeds.RIS_LINES),
    "reference": (run_reference, [line[4:] for line in seeds.REFERENCES.split("\n")], seeds.WORDS),
    "works": (run_works, [seeds.REFERENCES], seeds.LINES),
    "pages": (run_pages, [seeds.PAGES], seeds.PAGE_LINES),
}
SUFFIXES = {
    ".md": "text",
    ".txt": "text",
    ".xml": "xml",
    ".json": "json",
    ".bib": "bibtex",
    ".ris": "ris",
}


def repeat(fragment, times):
    def name(number):
        return "Q" + "".join(chr(97 + int(digit)) for digit in str(number * 7919))

    if seeds.COUNTER not in fragment and seeds.NAME not in fragment:
        return fragment * times
    return "".join(
        fragment.replace(seeds.COUNTER, str(n)).replace(seeds.NAME, name(n))
        for n in range(1, times + 1)
    )


class Mutator:
    """Changes of one kind of input, most of which leave XML and JSON well-formed."""

    def __init__(self, kind, draw):
        self.kind, self.draw = kind, draw

    def place(self, text):
        pattern = self.draw.choice(
            {"xml": [">"], "json": [r'": "|\w '], "bibtex": [r"\{", r"\{", "\n", " ", "[,=}]"]}.get(
                self.kind, "\n ."
            )
        )
        if self.kind not in ("xml", "json") and self.draw.random() < 0.1:
            return self.draw.choice([0, len(text)])
        start = self.draw.randint(0, len(text))
        found = re.compile(pattern).search(text, start)
        return found.end() if found else start

    def fragment(self, text):
        draw = self.draw
        if draw.random() < 0.2:
            lines = text.splitlines(keepends=True) or [""]
            start = draw.randrange(len(lines))
            fragment = "".join(lines[start : start + draw.randint(1, 3)])[:500]
        else:
            tokens = draw.choice([seeds.WORDS, seeds.WORDS, KINDS[self.kind][2]])
            fragment = "".join(draw.choices(tokens, k=draw.choice([1, 1, 2, 3])))
        return json.dumps(fragment, ensure_ascii=False)[1:-1] if self.kind == "json" else fragment

    def mutate(self, text):
        draw = self.draw
        for _ in range(draw.choice([1, 2, 4, 12] if self.kind != "xml" else [1, 2, 3])):
            start, choice = self.place(text), draw.random()
            end = start + self.place(text[start : start + draw.choice([5, 40, 400])])
            if choice < 0.5:
                text = text[:start] + repeat(self.fragment(text), draw.randint(1, 3)) + text[start:]
            elif choice < 0.9 and self.kind == "json":
                with suppress(ValueError):
                    first, _, rest = text.partition("\n")
                    text = f"{rest}{json.dumps(self._with_value(json.loads(first)))}\n"
            elif choice < 0.9 and self.kind == "xml":
                text = self._with_element(text, start)
            elif choice < 0.7:
                text = text[:start] + repeat(self.fragment(text), 1) + text[end:]
            else:
                text = text[:start] + text[end if choice < 0.98 else len(text) :]
        return text

    def _with_value(self, value):
        if not (value and isinstance(value, dict | list)) or self.draw.random() < 0.1:
            return self.draw.choice([*seeds.VALUES, [value], [value] * 3, {"text": value}])
        key = self.draw.choice(list(value) if isinstance(value, dict) else range(len(value)))
        value[key] = self._with_value(value[key])
        return value

    def _with_element(self, text, start):
        found = re.compile(r"<([\w-]+)[^<>]*>.{0,2000}?</\1>", re.DOTALL).search(text, start)
        if not found:
            return text
        tag, depth = self.draw.choice(seeds.WRAPPERS), self.draw.choice([1, 2, 30, 240])
        nested = f"<{tag}>" * depth + found[0] + f"</{tag}>" * depth
        new = self.draw.choice(["", f"<{found[1]}/>", found[0] * 2, nested])
        return text[: found.start()] + new + text[found.end() :]

    def pump(self, text):
        """A function from a size to the text with fragments repeated in up to three places."""
        places = sorted(self.place(text) for _ in range(self.draw.choice([1, 1, 2, 3])))
        fragments = [self.fragment(text) or " " for _ in places]
        parts = [text[a:b] for a, b in zip([0, *places], [*places, None], strict=True)]
        times = [max(PUMPED // len(places) // len(fragment), 1) for fragment in fragments]

        def grown(size):
            runs = [repeat(each, size * n) for each, n in zip(fragments, times, strict=True)]
            return "".join(part + run for part, run in zip(parts, [*runs, ""], strict=True))

        return grown


def run(kind, text, folder):
    """Anything that this raises is a crash."""
    with suppress(InputError):
        KINDS[kind][0](text, folder)


def case(name, papers=()):
    """The kind, text and mutator that a name always gives."""
    draw = random.Random(name)
    if papers and draw.random() < 0.02:
        path = draw.choice(papers)
        kind, text = SUFFIXES[path.suffix], path.read_text(encoding="utf-8", errors="replace")
    else:
        (kind,) = draw.choices(list(KINDS), [6, 4, 2, 3, 2, 3, 1, 3])
        text = draw.choice(KINDS[kind][1])
    return kind, text, Mutator(kind, draw)


class Slow(BaseException):
    """Raised inside the parser, so that its traceback shows where the time goes."""


def seconds(kind, text, folder, limit=PATIENCE):
    gc.disable()  # its passes over a growing heap would look like the parser's
    start = time.process_time()
    signal.setitimer(signal.ITIMER_PROF, limit)
    try:
        run(kind, text, folder)
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        gc.enable()
    return time.process_time() - start


def check_growth(kind, grown, folder):
    """Raises Slow if the time rises steeply from n to 4n, and again to 16n."""
    before = seconds(kind, grown(1), folder)
    after = seconds(kind, grown(4), folder)
    if after > max(0.7 * STEEP * before, 0.02):
        for _ in range(2):  # once more, as a busy machine can stall one run
            with suppress(Slow):
                seconds(kind, grown(16), folder, max(STEEP * after, 0.3))
                return
        seconds(kind, grown(16), folder, max(STEEP * after, 0.3))


def give_up(*_):
    raise Slow


def main(limit, seed, folders):
    papers = sorted(p for folder in folders for p in folder.rglob("*") if p.suffix in SUFFIXES)
    folder = Path(tempfile.mkdtemp(prefix="fuzz-"))
    signal.signal(signal.SIGPROF, give_up)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    started, findings, number = time.monotonic(), set(), 0
    with suppress(KeyboardInterrupt):
        for number in count():
            if time.process_time() > limit:
                break
            kind, text, mutator = case(f"{seed} {number}", papers)
            is_pumped = number % 20 == 19 and len(text) < PUMPED
            text = text if is_pumped and number % 40 == 19 else mutator.mutate(text)
            try:
                if is_pumped:
                    check_growth(kind, grown := mutator.pump(text), folder)
                else:
                    seconds(kind, text, folder)
            except (Exception, Slow) as error:
                frames = traceback.extract_tb(error.__traceback__)
                own = [frame for frame in frames if "uniz_pipeline" in frame.filename] or frames
                where = f"{type(error).__name__} in {Path(own[-1].filename).name}:{own[-1].lineno}"
                if where not in findings:
                    findings.add(where)
                    saved = folder / f"{number}.{kind}"
                    saved.write_bytes((grown(4) if is_pumped else text).encode(errors="replace"))
                    print(f"{where} {error!s:.100} {saved}", flush=True)
    wall, cpu = time.monotonic() - started, time.process_time()
    print(
        f"seed {seed}: {wall:.0f} s wall, {cpu:.0f} s CPU, {number} cases, {len(findings)} findings"
    )
    return bool(findings)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--seconds", type=float, default=60, help="of CPU time")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("folders", type=Path, nargs="*", help="papers to use as further seeds")
    options = parser.parse_args()
    sys.exit(main(options.seconds, options.seed, options.folders))
