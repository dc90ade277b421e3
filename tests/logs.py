"""A small search log for tests: two interests, a file a day."""

from datetime import date, datetime, time, timedelta
from random import Random

from projects import WORDS, edit, write_settings

from uniz_pipeline.project.log_settings import LogSettings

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


# For a test of the rows rather than of the model.
QUICK = {"preset": "paper", "iterations": 10}


def write_rows(path, rows, header=("time", "user", "query", "url")):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join("\t".join(map(str, row)) + "\n" for row in [header, *rows]))
    return path


def traffic(number, rows=300, users=60, name="{}"):
    """A day's rows at sorted times, from users with numbers as ids."""
    random, start = Random(number), datetime.combine(START + timedelta(number), time())
    found = []
    for second in sorted(random.sample(range(86_400), rows)):
        user = random.randrange(users)
        word = random.choice(WORDS[user % 2])
        page = f"https://x.org/{word}/{random.randrange(3)}"
        found.append((start + timedelta(seconds=second), name.format(1000 + user), word, page))
    return found


def project(root, files="logs/*", **settings):
    log = {"topics": 2, "events": {"files": files, "columns": COLUMNS}} | QUICK
    write_settings(root, {"logs": {"site": log | settings}})
    return root


def paper_settings(topics, **others):
    """For functions that take a log's settings and read no file."""
    events = {"files": "logs/*", "columns": COLUMNS}
    return LogSettings(events=events, topics=topics, **{"preset": "paper"} | others)


def change(root, **settings):
    edit(root, lambda log: log.update(settings), "logs")
