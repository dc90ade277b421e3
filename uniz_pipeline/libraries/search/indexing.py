"""Build the search index: tantivy for BM25, term weights for TF-IDF, and links between papers."""

from pathlib import Path

import numpy as np
import polars as pl
import tantivy
from numpy.typing import NDArray

from uniz_pipeline.libraries.search.method_index import initials
from uniz_pipeline.project.library_settings import Library
from uniz_pipeline.project.workspace import Workspace
from uniz_pipeline.store.versions import Content, Stored
from uniz_pipeline.topics.segment import positions
from uniz_pipeline.topics.stopwords import english_words
from uniz_pipeline.topics.words import searchable, stemmer

TOP_TERMS = 30  # by TF-IDF; each document stores them in the field "telling", for feedback
NEIGHBOURS = 20
SAID = 100  # sentences that cite a method's work, of which its body is made


def build_index(
    work: Workspace[Library],
    papers: Stored,
    works: Stored,
    network: Stored,
    clusters: Stored,
    methods: Stored,
) -> Content:
    """Index the algorithms, the papers and the methods, and note each paper's neighbours."""
    table, algorithms = works.table("papers"), works.table("algorithms")
    documents = {
        "algorithm": _algorithm_documents(algorithms, table),
        "paper": _paper_documents(table, papers.table("texts")),
        "method": _method_documents(methods, works, network.table("citations")),
    }
    stop_words = sorted(english_words())
    weights = pl.concat(
        _write_index(work.scratch / kind, rows, stop_words).with_columns(kind=pl.lit(kind))
        for kind, rows in documents.items()
    )
    arrays = _paper_links(
        table,
        network.table("cocitations"),
        works.table("paper_references"),
        clusters.table("clusters").filter("is_default"),
    )
    arrays["algorithm_papers"] = positions(algorithms["paper_id"], table["paper_id"])
    folders = {f"{kind}_index": work.scratch / kind for kind in documents}
    return Content({"term_weights": weights}, arrays, {"stop_words": stop_words}, folders)


def _joined(*parts: str | pl.Expr) -> pl.Expr:
    return pl.concat_str(*parts, separator=" . ", ignore_nulls=True)


def _paper_documents(papers: pl.DataFrame, texts: pl.DataFrame) -> pl.DataFrame:
    """Return each paper's fields: `head` has its title twice and summary, `body` its text."""
    lists = (pl.col(name).list.join(" . ") for name in ("keywords", "authors"))
    return papers.join(texts, on="paper_id", maintain_order="left").select(
        head=_joined("title", "title", "abstract", *lists),
        body=pl.when(~pl.col("is_record")).then("text").otherwise(pl.lit("")),
    )


def _algorithm_documents(algorithms: pl.DataFrame, papers: pl.DataFrame) -> pl.DataFrame:
    known = algorithms.join(
        papers.select("paper_id", "title", "abstract"), on="paper_id", maintain_order="left"
    )
    return known.select(
        head=_joined("caption", "caption", "caption", "title", "synopsis"),
        body=_joined("body", pl.col("mentions").list.join(" "), "abstract"),
    )


def _method_documents(methods: Stored, works: Stored, citations: pl.DataFrame) -> pl.DataFrame:
    """Return the fields of each method, and then of each cited work that has none.

    `head` has its names and title, `body` what papers say, `initials` the title's acronyms, and
    `abstract` that of its paper, if the library has it.
    """
    names = methods.table("method_names").group_by("method_id").agg(names=pl.col("name"))
    said = citations.group_by("work_id").agg(said=pl.col("sentence").head(SAID).str.join(" "))
    abstracts = works.table("papers").select("abstract", work_id="paper_id")
    rows = (
        pl.concat([methods.table("methods"), methods.table("unnamed_works")], how="diagonal")
        .join(names, on="method_id", how="left", maintain_order="left")
        .join(works.table("works")["work_id", "title"], on="work_id", maintain_order="left")
        .join(abstracts, on="work_id", how="left", maintain_order="left")
        .join(said, on="work_id", how="left", maintain_order="left")
    )
    return rows.select(
        head=_joined("name", "long_form", pl.col("names").list.head(3).list.join(" . "), "title"),
        body=pl.col("said").fill_null(""),
        abstract=pl.col("abstract").fill_null(""),
        initials=pl.Series(map(initials, rows["title"].fill_null("")), dtype=pl.String),
    )


def _write_index(folder: Path, documents: pl.DataFrame, stop_words: list[str]) -> pl.DataFrame:
    """Index the documents by their position, and return their heads' TF-IDF weights."""
    words = stemmer(stop_words)
    heads = [words.analyze(searchable(head)) for head in documents["head"]]
    weights = _tf_idf(pl.Series("term", heads, pl.List(pl.String)))
    best = weights.sort("weight", "term", descending=[True, False]).group_by("position")
    top_terms = dict(best.agg(pl.col("term").head(TOP_TERMS).str.join(" ")).iter_rows())

    builder = tantivy.SchemaBuilder()
    builder.add_unsigned_field("position", fast=True)
    builder.add_text_field("head", tokenizer_name="whitespace")
    is_of_methods = "initials" in documents.columns  # only their bodies are searched for phrases
    option = "position" if is_of_methods else "freq"
    builder.add_text_field("body", tokenizer_name="words", index_option=option)
    builder.add_text_field("abstract", tokenizer_name="words")
    builder.add_text_field("initials", tokenizer_name="whitespace", index_option="basic")
    builder.add_bytes_field("telling", stored=True)
    folder.mkdir(parents=True)
    index = tantivy.Index(builder.build(), str(folder))
    index.register_tokenizer("words", words)
    writer = index.writer(256_000_000, num_threads=1)  # one, so that ties fall the same way
    for position, (head, body) in enumerate(zip(heads, documents["body"], strict=True)):
        document = tantivy.Document(head=" ".join(head), body=searchable(body))
        if is_of_methods:
            document.add_text("abstract", searchable(documents["abstract"][position]))
            document.add_text("initials", documents["initials"][position])
        document.add_unsigned("position", position)
        document.add_bytes("telling", top_terms.get(position, "").encode())
        writer.add_document(document)
    writer.commit()
    writer.wait_merging_threads()
    for file in folder.iterdir():  # tantivy makes some of them private, whatever the umask
        file.chmod(folder.stat().st_mode & 0o666)
    return weights


def _tf_idf(terms: pl.Series) -> pl.DataFrame:
    """Return term, position, idf and weight, with each document's weights of unit length."""
    counts = terms.to_frame().with_row_index("position").explode("term").drop_nulls()
    weight = pl.col("weight")
    return (
        counts.group_by("term", "position")
        .len()
        .sort("term", "position")
        .with_columns(idf=(1 + len(terms) / pl.len().over("term")).log())
        .select("term", "position", "idf", weight=(1 + pl.col("len").log()) * pl.col("idf"))
        .with_columns(weight / (weight**2).sum().over("position").sqrt())
    )


def _paper_links(
    papers: pl.DataFrame,
    cocitations: pl.DataFrame,
    references: pl.DataFrame,
    clusters: pl.DataFrame,
) -> dict[str, NDArray[np.generic]]:
    """Return each paper's closest papers by citation and co-citation, with their strengths."""
    position = papers.select(id="paper_id").with_row_index("at")
    pairs = pl.concat(
        [
            cocitations.select(a="work_a", b="work_b", weight=pl.col("weight").log1p()),
            references.select(a="paper_id", b="work_id", weight=pl.lit(1.0)).unique(),
        ]
    ).filter(pl.col("a") != pl.col("b"))
    pairs = pl.concat([pairs, pairs.select(a="b", b="a", weight="weight")])
    known = position.join(clusters, left_on="id", right_on="work_id", how="left")
    both = pairs.join(known, left_on="a", right_on="id").join(known, left_on="b", right_on="id")
    # A link within a cluster counts twice.
    together = (pl.col("cluster_id") == pl.col("cluster_id_right")).fill_null(False)
    links = (
        both.group_by("at", "at_right")
        .agg(weight=(pl.col("weight") * (1 + together)).sort().sum())
        .sort("at", "weight", "at_right", descending=[False, True, False])
        .with_columns(rank=pl.int_range(pl.len()).over("at"))
        .filter(pl.col("rank") < NEIGHBOURS)
    )
    neighbours = np.zeros((papers.height, NEIGHBOURS), np.int32)
    strengths = np.zeros((papers.height, NEIGHBOURS), np.float32)
    cells = links["at"].to_numpy(), links["rank"].to_numpy()
    neighbours[cells], strengths[cells] = links["at_right"].to_numpy(), links["weight"].to_numpy()
    return {"neighbours": neighbours, "strengths": strengths}
