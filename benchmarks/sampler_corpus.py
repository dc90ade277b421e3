"""The corpora of `sampler.py`: paragraphs of real text, or generated documents."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

MIN_DOCUMENT_TOKENS = 20
MIN_TERM_DOCUMENTS = 10


class Corpus(NamedTuple):
    """The document and the term of each token, in document order."""

    readers: NDArray[np.intp]
    writers: NDArray[np.intp]

    @property
    def shape(self) -> tuple[int, int]:
        return int(self.readers.max()) + 1, int(self.writers.max()) + 1

    def only(self, kept: NDArray[np.bool_]) -> "Corpus":
        return _renumber(self.readers[kept], self.writers[kept])


def paragraphs(folder: Path) -> Iterator[list[str]]:
    for path in sorted(path for path in folder.rglob("*") if path.suffix in {".md", ".txt"}):
        for paragraph in re.split(r"\n\s*\n", path.read_text("utf-8", errors="replace").lower()):
            words = re.findall(r"[a-z]{3,}", paragraph)
            yield [word for word in words if word not in ENGLISH_STOP_WORDS]


def read_corpus(folder: Path, tokens: int) -> Corpus:
    """The first distinct paragraphs that hold `tokens` words, less their rare terms."""
    documents: dict[tuple[str, ...], None] = {}
    for words in map(tuple, paragraphs(folder)):
        if len(words) >= MIN_DOCUMENT_TOKENS and words not in documents:
            documents[words] = None
            tokens -= len(words)
            if tokens <= 0:
                break
    spread = Counter(word for words in documents for word in set(words))
    common = sorted(word for word in spread if spread[word] >= MIN_TERM_DOCUMENTS)
    if not common:
        raise SystemExit(f"{folder} has too little text in .txt or .md files.")
    terms = {word: index for index, word in enumerate(common)}
    pairs = [(d, terms[w]) for d, words in enumerate(documents) for w in words if w in terms]
    return _renumber(*np.array(pairs).T)


def generate_corpus(tokens: int, terms: int = 12_000, topics: int = 100) -> Corpus:
    """Drawn from LDA itself, with power laws for the degrees of both documents and terms."""
    random = np.random.default_rng(0)
    lengths = (MIN_DOCUMENT_TOKENS * (1 + random.pareto(1.5, tokens // 20 + 1))).astype(int)
    lengths = np.minimum(lengths, 5000)
    lengths = lengths[: np.searchsorted(lengths.cumsum(), tokens) + 1]
    counts = random.multinomial(lengths, random.dirichlet(np.full(topics, 0.05), len(lengths)))
    readers, topic = np.divmod(np.repeat(np.arange(counts.size), counts.ravel()), topics)
    zipf = 1 / np.arange(20, terms + 20)
    writers = np.empty_like(readers)
    for z, phi in enumerate(random.dirichlet(500 * zipf / zipf.sum(), size=topics)):
        writers[topic == z] = random.choice(terms, np.count_nonzero(topic == z), p=phi)
    order = np.lexsort((random.random(len(readers)), readers))
    return _renumber(readers[order], writers[order])


def _renumber(readers: NDArray[np.intp], writers: NDArray[np.intp]) -> Corpus:
    return Corpus(*(np.unique(side, return_inverse=True)[1] for side in (readers, writers)))
