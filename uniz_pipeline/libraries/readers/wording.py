"""How papers word their parts, whether they come as PDF or as text."""

import re

ABSTRACT = re.compile(r"(?:Abstract|ABSTRACT)(?: \d{1,3}$|$| ?[:.\u2013\u2014-] ?| (?=[A-Z]))")
THEOREM = re.compile(r"(?:Theorem|Lemma|Proof|Proposition|Corollary|Definition|Remark)\b")
FLOAT_NUMBER = r"(?:[A-Z]\.?)?\d{1,3}(?:\.\d{1,2}){0,2}[a-z]?"  # 2, 3.1, A.2, 4b
