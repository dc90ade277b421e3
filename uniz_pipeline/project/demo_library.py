"""The demo's library: made-up papers, each with pseudo-code, that cite made-up works."""

from random import Random

# problem -> what its methods are called, the words that it uses, and its pseudo-code
PROBLEMS = {
    "shortest paths": (
        "Frontier Landmark Contraction Bucket Relaxation Bidirectional",
        "graph edge distance route vertex queue",
        "while the queue is not empty:\n    take the nearest vertex u\n    for each edge (u, v):\n"
        "        shorten the distance of v",
    ),
    "variance reduction": (
        "Snapshot Anchored Recursive Averaged Control Momentum",
        "gradient stochastic estimator step convergence batch",
        "for each epoch:\n    compute the full gradient at the snapshot\n    for each sample i:\n"
        "        step along the corrected gradient",
    ),
    "clustering": (
        "Centroid Density Spectral Medoid Agglomerative Coreset",
        "point centre cluster distance partition outlier",
        "repeat until no point moves:\n    for each point x:\n"
        "        assign x to the nearest centre\n    move each centre to its mean",
    ),
    "string matching": (
        "Suffix Rolling Automaton Skipping Bitwise Prefix",
        "pattern text alphabet shift window character",
        "for each position of the text:\n    if the window equals the pattern:\n"
        "        report the position\n    shift the window",
    ),
}
TWISTS = "Parallel Streaming Adaptive Sparse Robust Incremental Distributed Private"


def library(random: Random) -> dict[str, bytes]:
    files = {}
    for problem, (methods, vocabulary, code) in PROBLEMS.items():
        earlier = [f"The {method} method for {problem}" for method in methods.split()]
        for number, twist in enumerate(TWISTS.split()):
            name = f"{twist} {random.choice(methods.split())}"
            title = f"{name} algorithms for {problem}"
            cited = [*random.sample(earlier, 4), "A handbook of measuring running time"]
            words = random.sample(vocabulary.split(), 4)
            files[f"papers/{problem.replace(' ', '-')}-{number + 1}.md"] = _paper(
                title, name, problem, words, code, cited, 2015 + number
            ).encode()
            earlier.append(title)
    return files


def _paper(
    title: str, name: str, problem: str, words: list[str], code: str, cited: list[str], year: int
) -> str:
    references = "\n\n".join(
        f"[{number}] Demo Lab. {work}. In Generated Proceedings, {year - 1}."
        for number, work in enumerate(cited, 1)
    )
    return f"""\
# {title}

## Abstract

This generated paper gives a {name.lower()} approach to {problem}. It handles each {words[0]} and \
{words[1]} with less work, and bounds the cost of every {words[2]}.

## 1 Introduction

Well-known algorithms for {problem} include [1, 2] and [3]. The method of [4] improves on [1] \
for a large {words[3]}. We time everything as advised in [5].

## 2 Approach

Algorithm 1 solves {problem} by revisiting a {words[0]} only when its {words[1]} changes.

Algorithm 1: {name} for {problem}

```
{code}
```

## References

{references}
"""
