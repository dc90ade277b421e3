"""Run benchmarks, and write what they print into docs/speed.md.

    python benchmarks/tables.py [NAME ...]

The page names each command in a comment, and its output goes between that and `<!-- end -->`.
It also says which variables name real data.
"""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs" / "speed.md"
TABLE = r"(<!-- {name}: (benchmarks/.*?) -->\n).*?(<!-- end -->)"


def output(command: str) -> str:
    words = [os.environ.get(w[1:], "") if w.startswith("$") else w for w in shlex.split(command)]
    arguments = [sys.executable, *filter(None, words)]
    return subprocess.run(arguments, cwd=ROOT, stdout=subprocess.PIPE, text=True, check=True).stdout


def main() -> None:
    known = re.findall(r"<!-- (\w+): benchmarks/", PAGE.read_text("utf-8"))
    if unknown := set(sys.argv[1:]) - set(known):
        sys.exit(f"There is no table {unknown.pop()}. Choose from: {', '.join(known)}.")
    for name in sys.argv[1:] or known:
        pattern = re.compile(TABLE.format(name=name), re.S)
        table = output(pattern.search(PAGE.read_text("utf-8"))[2]).strip()
        print(table, end="\n\n", flush=True)
        page = PAGE.read_text("utf-8")
        found = pattern.search(page)
        PAGE.write_text(f"{page[: found.end(1)]}\n{table}\n\n{page[found.start(3) :]}", "utf-8")


if __name__ == "__main__":
    main()
