"""`uniz init`: a blank project, or an example with its data."""

import hashlib
import urllib.request
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import date, timedelta
from importlib.resources import files
from pathlib import Path

from uniz_pipeline.errors import UniZError, suggest
from uniz_pipeline.store.atomic import replacing

GITHUB = "https://raw.githubusercontent.com"
MAX_DOWNLOAD = 50_000_000

# The paper's Table 3, by venue id. It lists AAAI twice; the fifth IR venue is WSDM.
VENUE_AREAS = {
    "DB": (1234, 1798, 3027, 3329, 3594),
    "DM": (1801, 2504, 2934, 3011, 3230),
    "IR": (597, 1194, 3318, 3771, 4096),
    "AI": (36, 755, 1201, 1902, 2180),
}


@dataclass(frozen=True)
class Example:
    terms: str
    url: str
    sha256: dict[str, str]  # by file
    extras: tuple[str, ...] = ()  # taken from a folder that has them, never downloaded
    written: dict[str, str] = field(default_factory=dict)
    joined: dict[str, list[str]] = field(default_factory=dict)  # the CSV files that make up one
    first_step: str = ""  # what the user must do before a run


def template(name: str, ending: str = "yaml") -> bytes:
    return files(__package__).joinpath("templates", f"{name}.{ending}").read_bytes()


def _trading_days() -> list[str]:
    """Return the days for which Online Retail has a file: none on Saturdays or holidays."""
    holidays = "12-24 12-26 12-27 12-28 12-29 12-30 12-31 01-02 01-03 04-22 04-24 04-25 04-29 "
    holidays += "05-02 05-30 08-29"
    days = (date(2010, 12, 1) + timedelta(n) for n in range(374))
    return [str(day) for day in days if day.weekday() != 5 and f"{day:%m-%d}" not in holidays]


EXAMPLES = {
    "dblp": Example(
        "The DBLP four-area graph, by Sun, Yu and Han (2009), from dblp. For research use.",
        f"{GITHUB}/guoyilin/NetClus/01990358dc3897837721da6195114362613f6a5c/data",
        {
            "author.txt": "613fbbefcb13837d8057d7e69e5e55e68e5aafd28919d3801d7da3ac585bea0e",
            "conf.txt": "e14483b984b627baf6a6314f89fd487664ac67f04dc85995b01322b0c4636f57",
            "paper.txt": "f29a73dca3146a8557b287fda2a41bb702f8eb36c004134e01dba638e854e9f8",
            "paper_author.txt": "798932a127f15034896bc944706026e7df191a40b791879d860ad88c50bf7951",
            "paper_conf.txt": "5ea075c4b3d6361b903ef59448d5905d8f4a69f04626cc559c7ebf9d217408d9",
        },
        extras=("author_label.txt", "paper_label.txt"),
        written={
            "venue_area.txt": "".join(
                f"{venue}\t{area}\n" for area, venues in VENUE_AREAS.items() for venue in venues
            )
        },
    ),
    "lastfm": Example(
        "HetRec 2011, by Cantador, Brusilovsky and Kuflik, from Last.fm. For non-commercial use.",
        f"{GITHUB}/Yaliang/last.fm-recommender/011da503e2553ab3d9a9979037cc3371fc178102"
        "/hetrec2011-lastfm-2k",
        {
            "artists.dat": "08284fa8ec3914ed97500ca389316fb964a25c886225b5f65b3ff36ba17c22ba",
            "tags.dat": "cdd379a5536c68b550747b00fe6286aa35b19fb96ac58b11309b07db914e894c",
            "user_artists.dat": "edbb24b56424eadec8fbe60f05037749360ea4bef7e51821ca96fb4b1c5b38dc",
            "user_friends.dat": "5c6e9f9e1fb544a1dd2144fa861d5c5fcf26ec8e3fd3cac759a520677f9291b9",
            "user_taggedartists.dat": (
                "2472e517cd7f3e6f3be4ea8909cdc1db98f3da045f5043a080c891b3b8895a3d"
            ),
        },
    ),
    "retail": Example(
        "Online Retail, by Chen, Sain and Guo (2012), from the UCI Machine Learning Repository.",
        f"{GITHUB}/databricks/Spark-The-Definitive-Guide/4ba5601eb9b9aed1d01ab79775e3af228216ff6f"
        "/data/retail-data/by-day",
        {"orders.csv": "c35975c40d0e1e105090fbb11188a409393055f873841bd012915475fc84e69f"},
        written={"load.sql": template("retail", "sql").decode()},
        joined={"orders.csv": [f"{day}.csv" for day in _trading_days()]},
        first_step="Set SHOP_DB to the URL of an empty PostgreSQL database, and in {root} run: "
        'psql "$SHOP_DB" -f load.sql',
    ),
}


def start_project(
    root: Path, name: str | None, source: Path | None, say: Callable[[str], None]
) -> None:
    if (root / "uniz.yaml").exists():
        raise UniZError(f"{root} is a project already. Choose another folder.")
    if name is not None and name not in EXAMPLES:
        raise UniZError(f"No example is called {name}. {suggest(name, EXAMPLES)}")
    content = _data(EXAMPLES[name], source, say) if name else {}
    write_new(root, content | {"uniz.yaml": template(name or "blank")})
    if name and EXAMPLES[name].first_step:
        say(EXAMPLES[name].first_step.format(root=root))


def write_new(root: Path, content: dict[str, bytes]) -> None:
    """Write all the files, unless one would replace something else."""
    for name, data in content.items():
        if (root / name).exists() and (root / name).read_bytes() != data:
            raise UniZError(f"{root / name} exists, and would be lost. Choose another folder.")
    for name, data in content.items():
        with replacing(root / name) as partial:
            partial.write_bytes(data)


def _data(example: Example, source: Path | None, say: Callable[[str], None]) -> dict[str, bytes]:
    say(example.terms)
    content = {name: text.encode() for name, text in example.written.items()}
    if source is None:
        say(f"Downloading from {example.url}")
        return content | {name: _checked_download(example, name) for name in example.sha256}
    for name, parts in example.joined.items():
        if present := [source / part for part in parts if (source / part).is_file()]:
            content[name] = _join(path.read_bytes() for path in present)
    if missing := [n for n in example.sha256 if n not in content and not (source / n).is_file()]:
        raise UniZError(f"{source} lacks {', '.join(missing)}.")
    wanted = (*example.sha256, *example.extras, *example.written)
    return content | {n: (source / n).read_bytes() for n in wanted if (source / n).is_file()}


def _join(tables: Iterable[bytes]) -> bytes:
    """Join CSV files end to end, under the first one's header."""
    first, *others = tables
    return first + b"".join(table.partition(b"\n")[2] for table in others)


def _checked_download(example: Example, name: str) -> bytes:
    urls = [f"{example.url}/{part}" for part in example.joined.get(name, [name])]
    with ThreadPoolExecutor(8) as pool:
        data = _join(pool.map(_download, urls))
    if hashlib.sha256(data).hexdigest() != example.sha256[name]:
        raise UniZError(f"{name} does not match its checksum, so nothing was written.")
    return data


def _download(url: str) -> bytes:
    try:
        with urllib.request.urlopen(url, timeout=60) as response:
            return bytes(response.read(MAX_DOWNLOAD))
    except OSError as error:
        raise UniZError(
            f"Cannot download {url} ({error}). Get the files another way, and use --from FOLDER."
        ) from None
