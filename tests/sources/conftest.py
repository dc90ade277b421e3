import sqlite3
from contextlib import closing

import duckdb
import pytest
import servers


class Database:
    """One of the three kinds of database, which a test can write to."""

    def __init__(self, kind, address):
        self.kind, self.address = kind, str(address)

    def execute(self, *statements):
        if self.kind == "postgres":
            return servers.execute(self.address, *statements)
        engine = sqlite3 if self.kind == "sqlite" else duckdb
        with closing(engine.connect(self.address)) as connection:
            for statement in statements:
                connection.execute(statement)
            connection.commit()
        return None

    def insert(self, table, rows):
        def value(cell):
            return "NULL" if cell is None else "'{}'".format(str(cell).replace("'", "''"))

        values = ", ".join(f"({', '.join(map(value, row))})" for row in rows)
        self.execute(f"INSERT INTO {table} VALUES {values}")


def _database(kind, request, tmp_path, monkeypatch):
    address = request.getfixturevalue("postgres") if kind == "postgres" else tmp_path / "it's.db"
    monkeypatch.setenv("SHOP_DB", str(address))
    return Database(kind, address)


@pytest.fixture(params=["postgres", "sqlite", "duckdb"])
def database(request, tmp_path, monkeypatch):
    """An empty database of each kind, which ${SHOP_DB} names."""
    return _database(request.param, request, tmp_path, monkeypatch)


@pytest.fixture
def server(request, tmp_path, monkeypatch):
    """The same, in PostgreSQL alone."""
    return _database("postgres", request, tmp_path, monkeypatch)
