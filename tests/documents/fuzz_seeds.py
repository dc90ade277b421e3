"""What the fuzzer starts from: a small input of each kind, and the tokens that parsers look for."""

import json

COUNTER = "§"  # in a fragment that is repeated, it stands for 1, 2, 3 and on
NAME = "¤"  # likewise, for a word that differs each time

REFERENCES = """[1] A. Moss and B. Li. Sorting pebbles by size. In Proc. of Stones, pages 1-9, 2019.
[2] Moss, A., Li, B., & Wu, D. (2019a). Sieves: A survey of the field? Pebbles, 3(2), 4-5.
[3] D. Wu, "Shaking sieves for a long time," IEEE Trans. Sand, 2002. doi:10.1000/abc.1
[4] Reed C, van der Berg AB, et al. Deep sand. Nature. 2001;4:1-2. arXiv:1801.00001v2
[5] Moss Ann, Li Bo. Sorting pebbles by sise // Stones. 2019."""
CITING = (
    "Algorithm 1 extends the method [1, 3-4] of Moss et al. (2019a,b), e.g. sand^{2,3} (1, 2)."
    " See Algs. 1-2 (Wu, 2002; Moss and Li 2019) [MLW+19]. It halts."
)
STEPS = "Input: pebbles P\n1: for p in P do\n2:     x ← p\n3: return x"

MARKDOWN = f"""# Sorting Pebbles

Ann Moss<sup>1</sup>, Carl van Réed

Copyright 2020. arXiv:2001.00001

## Abstract

We sort **pebbles** &amp; [stones](https://example.org).

Keywords: pebbles, sorting

## 1 Introduction

{CITING}

**Algorithm 1:** Pebble sieve

```
{STEPS}
```

| Algorithm 2 Up | Algorithm 3 Down |
|---|---|
| x ← x + 1 | x ← x - 1 |

- 1: x ← 0
- 2: for p do
- 3: return x

Figure 3: The sieve algorithm.

## References

{REFERENCES}

## Paper Checklist

Answer: [Yes]

## A Proofs
"""
TEXT = f"""Sorting Pebbles
Ann Moss and Carl Reed

Abstract
We sort pebbles.

1 Introduction

{CITING}

Procedure 2. Pebble sieve
{STEPS}

References

Li, B. (2001). Sieves and their
    uses. Pebbles, 1.
Wu, D. (2002). Shaking. Pebbles, 2.

Ann Moss and Bo Li. Sorting pebbles. 2019a.
"""
FRONT_MATTER = f"---\ntitle: Pebbles\nauthor: Ann Moss, Bo Li\ndate: 2020-01-02\n---\n{CITING}\n"
JATS = f"""<!DOCTYPE article SYSTEM "absent.dtd">
<article><front><article-meta>
<title-group><article-title>Sorting <italic>Pebbles</italic></article-title></title-group>
<contrib-group>
<contrib><name><surname>Moss</surname><given-names>Ann</given-names></name></contrib>
</contrib-group><pub-date><year>2020</year></pub-date>
<abstract><p>We sort.</p></abstract></article-meta></front><body>
<sec><title>Method</title>
<p>Old [<xref rid="r1">1</xref>&ndash;<xref rid="r2">2</xref>]. {CITING}</p>
<boxed-text><label>Algorithm 1</label><preformat>{STEPS}</preformat></boxed-text>
<p>Algorithm 2: Shake</p>
<list><list-item><p>for p do</p></list-item></list>
</sec></body><back><ref-list>
<ref id="r1"><label>1</label><mixed-citation>Li B. Sieves. 2001.</mixed-citation></ref>
<ref id="r2"><element-citation><person-group person-group-type="editor">
<name><surname>Wu</surname></name>
</person-group><article-title>Sand</article-title><year>2002</year></element-citation></ref>
</ref-list></back></article>"""
TEI = f"""<TEI xmlns="http://www.tei-c.org/ns/1.0"><teiHeader><fileDesc>
<titleStmt><title>Sorting Pebbles</title></titleStmt><date when="2020-01-02"/><sourceDesc>
<author><persName><forename>Ann</forename><surname>Moss</surname></persName></author>
<idno type="DOI">10.1000/x</idno></sourceDesc></fileDesc>
<abstract><p>We sort.</p></abstract></teiHeader><text><body>
<div><head>Method</head>
<p>Old <ref type="bibr" target="#r1">[1-2]</ref>. {CITING}</p></div>
<div><head>Algorithm 2 Shake</head>
<p>for p do x ← p</p>
</div>
<figure><head>Algorithm 1</head><figDesc>Sieve<lb/>for p do<lb/>  shake p</figDesc></figure>
</body><back><listBibl>
<biblStruct xml:id="r1"><analytic><title>Sieves</title>
<author><persName><surname>Li</surname></persName></author>
</analytic></biblStruct>
<biblStruct><note type="raw_reference">Wu, D. (2002). Shaking.</note></biblStruct>
</listBibl></back></text></TEI>"""
S2ORC = json.dumps(
    {
        "title": "Sorting Pebbles",
        "authors": [{"first": "Ann", "middle": ["B"], "last": "Moss"}],
        "abstract": "We sort.",
        "body_text": [
            {"text": CITING, "cite_spans": [{"start": 31, "end": 39, "ref_id": "r1"}]},
            {"text": STEPS, "section": "Algorithm 2 Shake"},
        ],
        "bib_entries": {
            "r1": {"title": "Sieves", "authors": [{"last": "Li"}], "year": 2001},
            "r2": {"raw_text": "Wu, D. (2002). Shaking.", "other_ids": {"DOI": ["10.1000/x"]}},
        },
        "ref_entries": {"f1": {"text": f"Algorithm 1: Sieve\n{STEPS}"}},
    }
)
RECORDS = """{"id": 7, "title": "Pebbles", "authors": "Moss, A.; Li, B.", "cocited": {"8": 2}}
{"id": "8", "abstract": "We sort.", "year": "1960", "keywords": "a, b", "cocited": [7, 9]}
{"title": "Sand", "doi": "10.1000/x", "links": [7, "Bo Li. Sieves. 1950."], "cites": "7, 8"}
"""
CSL = json.dumps(
    {
        "id": "moss",
        "type": "paper-conference",
        "title": "Sorting <i>pebbles</i>",
        "author": [{"family": "Berg", "given": "Bo", "non-dropping-particle": "van"}],
        "issued": {"date-parts": [["2016", 7]]},
        "container-title": "Stones",
        "file": "a/b.pdf",
    }
)
BIBTEX = r"""@string{proc = "Proc. of "}
@inproceedings{moss, title = {{Sorting} 50\% of $\alpha$ \emph{pebbles}}, crossref = {st},
  author = {M{\"o}ss, Ann and van der Berg, Jr., Bo and {Sand and Co} and Li W.X. and others},
  doi = {10.1000/A{\_}1}, url = {https://example.org/a}, keywords = {a; b},
  abstract = {We sort <i>them</i>.},
  file = {A:C\:\\p\\a.pdf:PDF;:C$\backslash$:/p/M{\"{o}}ss.pdf:pdf}}
% A comment
@article(li, title = "Sieves", eprint = {1801.00001}, date = {2018-01}, month = jan)
@proceedings{st, title = proc # {Stones}, year = 2016}
@comment{jabref-meta: databaseType:bibtex;}
"""
RIS = """Provider: Stones
TY  - CONF
TI  - Sorting
  pebbles
AU  - Moss, Ann, Jr.
AU  - Li WX
PY  - 2016/07//
T2  - Stones
KW  - a
b
AB  - We sort <i>them</i>.
L1  - internal-pdf://12/a%20b.pdf
UR  - https://doi.org/10.1000/a
ER  -
TY  - JOUR
T1  - Sieves
DO  - 10.1000/b
ER  -
"""
# A line is `left, step down, size, text`. A star sets it in bold; `rule` and `page` draw those.
_PROSE = "60 12 10 the quick method [1] keeps all of its many small parts in a row\n"
_STEPS = "60 12 10 Input: a list A\n60 12 10 1: for x in A do\n70 12 10 2: return x\n"
PAGES = (
    "200 80 17 *Sorting Without Tears\n200 20 10 Ann Moss, Bo Li\n60 20 10 *Abstract\n"
    f"{_PROSE}60 22 12 *1 Introduction\n{_PROSE * 4}"
    f"60 14 10 rule\n60 11 10 *Algorithm 1 Largest\n60 4 10 rule\n{_STEPS}60 5 10 rule\n"
    f"60 20 10 rule\n{_STEPS}60 5 10 rule\n60 14 10 Figure 2: The algorithm\n"
    f"60 30 10 *Algorithm 3: Least\n{_STEPS}"
    f"320 -300 10 3: return y\n{_PROSE.replace('60', '320') * 4}300 500 9 1\n"
    "0 0 0 page\n60 60 12 *References\n"
    + "".join(f"60 14 9 {entry}\n70 10 9 Stone Press.\n" for entry in REFERENCES.splitlines())
)

WORDS = [
    *"""Algorithm|Algorithm §|Algorithm §: |Algorithms 1-3|Alg. 2|Figure §: The algorithm|Table 1
|Procedure A|pseudo-code|Input:|Output:|for x do|end for|return|Step §|§: |x ← §|Theorem|Abstract
|References|Introduction|Appendix|Checklist|Answer:|Keywords:|(continued)|[§]|[§] |[1]|[1-40]|[1, 2]
|[ABC+19]|(§)|§. |^{§}|^{|<sup>|</sup>|Moss|Moss, A.|A. |¤|¤ |et al.| and |van |Jr.|(2019)|2019
|2019a|,b|, 2019. |(Wu, 2002)|n.d.|In |vol. |pp. |doi:|10.1000/§|arXiv:|1801.0000§|abs/|cs/0101001
|http://| // |(Eds.)|e.g.|. |, |; |: |? |**|```|---|# |- |&amp;|&#0;|&#xD800;|<!--|![|](#ref|$^{
|é|ß|İ|ǅ|ﬁ|²|①|٣|中|1e999|§|§ """.replace("\n", "").split("|"),
    *"()[]{}<>|\\*_-.,:;\"'`~@=+ \t\n\r\f\0aA1\u00a0\u00a8\u0301\u2013\u201c\u201d\u2028\ufeff",
    "\n\n",
    "\n```\n\n",
    "\u0301\u0327",
    "9" * 5000,
]
LINES = [
    "\n\n## References\n\n",
    "\n\n## ¤\n\n",
    "\n§ the quick method keeps all of its many small parts in a row",
    f"\n\nFigure §: The algorithm\n{STEPS}\n\n",
    f"\n\n```\n{STEPS}\n```\n\n",
    "\nA. Moss. ¤: Sorting pebbles by size on a long beach. 2019.\n",
    "\nA. Moss. Sorting pebbles by size on a long beach. 2019. doi:10.48550/arXiv.1801.00001\n",
    "\n\nAlgorithm §: ¤\n\n",
    f"\n\nAlgorithm §: Pebble sieve ¤\n{STEPS}\n\n",
    f"\n\nAlgorithm 1: Pebble sieve ¤\n{STEPS}\n\n",
    "\n\n[§] A. ¤. Sorting ¤ pebbles. 2019.\n",
    "\nWu, D. (2002). Shaking ¤. Pebbles, 2.\n",
    "\nA. ¤. Deep sand. 2001. doi:10.1000/§\n",
    "\nA. Moss. ¤ ¤. 2001. arXiv:1801.00001\n",
    "The pebble sieve of Algorithm 1 is ¤ (Wu, 2002). ",
]
BIBTEX_PIECES = [
    *r"""@|@misc{|@misc(|@string{|@comment{|@preamble{|{\|\"|\'{|\c |\emph{|\frac|\begin{|\url{|\i
|\textbraceleft|\noopsort{|\sqrt[|\\|\:|\;|$|$x^|%| # |proc # |{¤}|¤, |¤; |¤ and |a.pdf;|C:|file://
|f§ = {¤},|title = |crossref = {k§},|xdata = {st, moss},""".replace("\n", "").split("|"),
    "\n% ¤\n",
    "\n@misc{k§, title = {¤}, crossref = {st}}\n",
    "\n@misc{k, title = {¤}}\n",
    "\n@misc{\n",
    "\n@string{proc = proc # proc}\n",
]
RIS_LINES = [
    *(
        f"\n{tag}  - {text}\n"
        for tag in ("TY", "TI", "AU", "KW", "L1", "ER", "ZZ")
        for text in "¤,"
    ),
    "\n¤\n",
    "\nTY  - JOUR\nTI  - ¤\nER  -\n",
]
ELEMENTS = [
    *(
        f"<{tag}>{text}</{tag}>"
        for tag in ("p", "title", "head", "label", "surname", "sup", "row", "code", "list", "sec")
        for text in ("", "Algorithm §: Sieve", "for x do", "¤")
    ),
    '<xref rid="r1">1-40</xref>',
    '<ref target="#r1">[1]</ref>',
    '<ref target="#r1"/>',
    '<xref rid="r2"/>',
    '<ref id="r§"><mixed-citation>Wu D. ¤. 2002.</mixed-citation></ref>',
    "<fig><label>Figure §</label><caption>The algorithm</caption><code>x ← y ← z</code></fig>",
    "<p>for x do<list><p>x ← y</p></list></p>",
    "<lb/>",
    "<alternatives/>",
    "<![CDATA[ ]]>",
    "&nbsp;",
    "&unknown;",
]
WRAPPERS = ["sec", "p", "list", "fig", "figure", "sup", "abstract", "ref", "text", "row", "div"]
VALUES = [None, True, -1, 0, 35, 10**30, 1e308, float("nan"), "", " ", "\ud800", "r1", [], {}, [[]]]
OPERATORS = {
    "grow": "1000000000 0 0 1000000000 0 0 cm " * 2,
    "shrink": "0.0001 0 0 0.0001 0 0 cm",
    "flatten": "1 0 0 0 0 0 cm",
    "turn": "0 1 -1 0 600 0 cm",
    "mirror": "-1 0 0 -1 600 790 cm",
    "frame": "50 300 300 200 re S",
    "raise": "4 Ts",
    "spread": "900 Tc",
}
PAGE_LINES = [f"\n0 0 0 {name}\n" for name in OPERATORS] + [
    f"\n{left} {step} {size} {text}\n"
    for left, step, size in ((60, 0, 10), (60, 12, 10), (320, 7, 9), (70, 2, 1), (60, -30, 14))
    for text in (
        "rule",
        "page",
        "*Algorithm §: ¤",
        "§: for x do",
        "[§] Wu 2002",
        "§",
        "*¤",
        "¤-",
        "Â",
    )
]
