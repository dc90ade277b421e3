"""From a library's files to its papers, algorithms, works and citations."""

from collections.abc import Iterable
from functools import partial
from itertools import chain
from pathlib import Path, PurePath
from typing import Any

import polars as pl

from uniz_pipeline.assets.raw import reject_check
from uniz_pipeline.assets.shrink import GUARD, guard
from uniz_pipeline.assets.step import REVISION, Check, Context, Files, Result, Step, fingerprint
from uniz_pipeline.errors import UniZError
from uniz_pipeline.libraries.extraction.parser_pool import Answer, parse_files
from uniz_pipeline.libraries.extraction.sentences import cites_algorithm
from uniz_pipeline.libraries.papers import CORRECTABLE, PARSED, identify, paper_table, parts
from uniz_pipeline.libraries.readers.corrections import read_metadata
from uniz_pipeline.libraries.readers.read_papers import SUFFIXES
from uniz_pipeline.libraries.works.match_works import match_works
from uniz_pipeline.project.library_settings import Library
from uniz_pipeline.store.digests import digests
from uniz_pipeline.tables.rejects import REJECTS

FAULTS = pl.Schema({"digest": pl.String(), "line": pl.Int64(), "reason": pl.String()})
TASK = 16  # files, which share the start of one parser
BATCH = 50  # files; their answers are large until they are frames


def document_steps(section: str, library: Library) -> list[Step]:
    step = partial(Step, section)
    return [
        step(
            "documents",
            "Each file parsed into title, sentences, references and pseudo-code. A file whose "
            "content has been parsed before is not parsed again.",
            partial(_documents, section, library),
            settings=library.seconds_per_file,
            files=[Files(library.documents)],
            views={"rejects": "rejects"},
            checks={"few_rejects": "Every file could be read."} | GUARD,
            kind="python",
        ),
        step(
            "papers",
            "One row a paper, however many copies there are, with the user's corrections.",
            partial(_papers, library),
            inputs=["documents"],
            files=[Files(library.metadata)] if library.metadata else (),
            views={"rejects": "rejects"},
            checks={"corrections_apply": "Every correction names a file and can be read."},
        ),
        step(
            "algorithms",
            "Pseudo-code, with its caption, the sentences that refer to it, and a synopsis.",
            _algorithms,
            inputs=["papers"],
        ),
        step(
            "works",
            "References matched across papers: one row a work, however it was spelled.",
            partial(_works, library),
            settings=library.matches.model_dump(),
            inputs=["papers"],
            checks={"matches_apply": "Every override in `matches` names a work."},
        ),
        step(
            "citations",
            "Each citation with its sentence, and whether that sentence cites an algorithm.",
            partial(_citations, library),
            settings=library.keywords,
            inputs=["papers", "works"],
        ),
    ]


def _documents(section: str, library: Library, context: Context) -> Result:
    paths = Files(library.documents).find(context.root)
    named = digests(context.root, paths)
    # The ending decides how a file is read, so it is part of what is known of it.
    keys = [
        fingerprint([REVISION, d, p.suffix.lower()])
        for d, p in zip(named.values(), paths, strict=True)
    ]
    files = pl.DataFrame({"file": list(named), "digest": keys})
    parsed, faults, known = [pl.DataFrame(schema=PARSED)], [pl.DataFrame(schema=FAULTS)], set[str]()
    if earlier := context.earlier.get("documents"):
        known = set(earlier.info.get("known", ())) & set(keys)
    if earlier and known:
        parsed.append(earlier.table("parsed").filter(pl.col("digest").is_in(known)))
        faults.append(earlier.table("faults").filter(pl.col("digest").is_in(known)))

    new = {key: path for key, path in zip(keys, paths, strict=True) if key not in known}
    others = [key for key, path in new.items() if path.suffix.lower() not in SUFFIXES]
    rejected: list[tuple[str, int | None, str]] = [
        (key, None, "it is in no format of papers") for key in others
    ]
    new = {key: path for key, path in new.items() if path.suffix.lower() in SUFFIXES}
    rows: list[dict[str, Any]] = []
    answers = _answers(list(new.values()), library.seconds_per_file, context)
    for done, (key, answer) in enumerate(zip(new, answers, strict=True), 1):
        rows += [paper | {"digest": key} for paper in answer["papers"]]
        rejected += [(key, line, reason) for line, reason in answer["rejects"]]
        if not answer.get("retry"):
            known.add(key)
        if done % BATCH == 0 or done == len(new):
            parsed.append(pl.DataFrame(rows, PARSED))
            rows = []
        context.progress(f"{done:,} of {len(new):,} files parsed")
    context.say(f"parsed {len(new):,} of {len(paths):,} files")

    papers, fault = (
        pl.concat(parsed),
        pl.concat([*faults, pl.DataFrame(rejected, FAULTS, orient="row")]),
    )
    rejects = files.join(fault, on="digest").select(REJECTS.names()).sort("file", "line")
    result = Result(
        {"parsed": papers, "faults": fault, "files": files, "rejects": rejects},
        info={"known": sorted(known)},
        metadata={"parsed_now": len(new), "rejected": rejects.height},
        checks=[_rejects_check(rejects, papers.height, section)],
    )
    if papers.height:
        guard(result, context, "documents", papers.height, "papers", named, library.max_shrink)
    return result


def _answers(paths: list[Path], seconds: float, context: Context) -> Iterable[Answer]:
    if context.workers is None or not paths:
        return parse_files(paths, context.threads, seconds)
    tasks = [paths[start : start + TASK] for start in range(0, len(paths), TASK)]
    return chain.from_iterable(context.workers.map(partial(_parse_some, seconds), tasks))


def _parse_some(seconds: float, paths: list[Path]) -> list[Answer]:
    for path in paths:
        if not path.exists():  # or it would be remembered as a file that cannot be read
            raise UniZError(f"A Dask worker cannot see {path}. Share it at the same path.")
    return list(parse_files(paths, 1, seconds))


def _rejects_check(rejects: pl.DataFrame, papers: int, section: str) -> Check:
    """However many files fail, the rest go on."""
    message = reject_check(rejects, papers, section, 1).message.replace(
        " rows.", " files or records."
    )
    message = message if papers else f"No paper could be read. {message}"
    return Check("few_rejects", rejects.is_empty() and papers > 0, message, broken=not papers)


def _papers(library: Library, context: Context) -> Result:
    documents = context.inputs["documents"]
    files = documents.table("files").sort(pl.col("file").str.len_chars(), "file")
    first = files.unique("digest", keep="first")
    parsed = documents.table("parsed").join(first, on="digest", maintain_order="left")
    papers = identify(parsed)

    # A correction names a paper by its id, or by the path or the name of a file.
    ids = {paper_id: paper_id for paper_id in papers["paper_id"]}
    alone = papers.filter(pl.col("record").is_null()).select("paper_id", "digest")
    for file, paper_id in files.join(alone, on="digest").select("file", "paper_id").iter_rows():
        ids |= {PurePath(file).name: paper_id, file: paper_id}
    paths = Files(library.metadata).find(context.root) if library.metadata else []
    corrections = read_metadata(paths, root=context.root, ids=ids)
    table = paper_table(papers, corrections.rows.select("paper_id", *CORRECTABLE))
    check = reject_check(corrections.rejects, corrections.rows.height, documents.entry.section, 1)
    return Result(
        {"papers": table.with_row_index("position"), "texts": papers.select("paper_id", "text")}
        | parts(papers)
        | {"rejects": corrections.rejects},
        metadata={"copies_left_out": files.height - first.height + parsed.height - papers.height},
        checks=[Check("corrections_apply", check.passed, check.message)],
    )


def _algorithms(context: Context) -> Result:
    papers = context.inputs["papers"]
    years = papers.table("papers").select("paper_id", "year")
    algorithms = papers.table("algorithms").join(years, on="paper_id", maintain_order="left")
    return Result(
        {"algorithms": algorithms.with_row_index("position")},
        metadata={"papers_with_pseudo_code": algorithms["paper_id"].n_unique()},
    )


def _works(library: Library, context: Context) -> Result:
    papers, matches = context.inputs["papers"], library.matches
    found = match_works(
        papers.table("papers"), papers.table("references"), matches.same, matches.different
    )
    message = f"In `matches`, these name no work: {'; '.join(found.unknown) or 'none'}."
    most_cited = found.works.sort("cited_by", "work_id", descending=[True, False]).head(20)
    return Result(
        {"works": found.works, "paper_references": found.references},
        metadata={"most_cited": most_cited.select("title", "cited_by")},
        checks=[Check("matches_apply", not found.unknown, message)],
    )


def _citations(library: Library, context: Context) -> Result:
    works = context.inputs["works"].table("paper_references").drop("raw")
    marks = context.inputs["papers"].table("marks")
    citations = marks.join(works, on=["paper_id", "reference"], maintain_order="left")
    citations = citations.with_columns(cites_algorithm=cites_algorithm(library.keywords))
    return Result(
        {"citations": citations},
        metadata={"of_algorithms": int(citations["cites_algorithm"].sum())},
    )
