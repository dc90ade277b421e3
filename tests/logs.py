"""A small search log for tests: two interests, a file a day."""

from datetime import date, timedelta
from random import Random

from projects import WORDS, write_settings

COLUMNS = {"user": "user", "query": "query", "page": "url", "time": "time"}
START = date(2025, 3, 1)


def write_day(root, number, extra=(), name=None, rows=60):
    """Even users look at the sky, and odd ones bake. `extra` rows are (user, query, url)."""
    random, lines = Random(number), []
    for _ in range(rows):
        user = random.randrange(30)
        words = sorted(random.sample(WORDS[user % 2], random.randint(1, 2)))
        lines.append(
            (f"u{user}", " ".join(words), f"https://x.org/{words[0]}/{random.randrange(3)}")
        )
    day = START + timedelta(number)
    path = root / "logs" / (name or f"{day}.tsv")
    path.parent.mkdir(parents=True, exist_ok=True)
    body = "".join(f"{day} 12:00:00\t" + "\t".join(line) + "\n" for line in [*lines, *extra])
    path.write_text("time\tuser\tquery\turl\n" + body)
    return path


def site(root, days=8, **settings):
    secret = [("u0", "embarrassing comet rash", "https://x.org/rash?token=hunter2")] * 5
    for number in range(days):
        write_day(root, number, secret)
    log = {"topics": 2, "events": {"files": "logs/*", "columns": COLUMNS}}
    write_settings(root, {"logs": {"site": log | settings}})
    return root
