"""Credentials come from the environment, and are kept out of every message."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import quote, unquote

from uniz_pipeline.errors import InputError

_VARIABLE = re.compile(r"\$\{(\w+)\}")
# A password may hold any character, but what follows "host:" is a port.
_IN_URL = re.compile(r"(://[^:/]*:)(?!\d+[/?])(.*)(?=@)", re.DOTALL)
_AS_PARAMETER = re.compile(r"(password\s*=\s*)([^&]*)", re.IGNORECASE)
_SECRET_NAME = re.compile("SECRET|PASSWORD|TOKEN|ACCESS_KEY", re.IGNORECASE)
_SHORTEST_SECRET = 8  # of other variables, whose value may be a mere "true" or "1"


def expand(address: str) -> str:
    """Fill in each ${VARIABLE}, and percent-encode the password where the address needs it."""

    def value(match: re.Match[str]) -> str:
        if not (found := os.environ.get(match[1])):
            raise InputError(f"the environment variable {match[1]} is not set.")
        return quote(found, safe="") if "@" in address[match.end() :] else found

    whole = _VARIABLE.sub(value, address)
    return _IN_URL.sub(lambda match: match[1] + quote(unquote(match[2]), safe=""), whole)


def masked(address: str) -> str:
    """Return an address as it may be shown."""
    return _AS_PARAMETER.sub(r"\1***", _IN_URL.sub(r"\1***", address))


@contextmanager
def explaining(address: str = "") -> Iterator[None]:
    """Turn a client library's error into an InputError that holds no credentials.

    Each library has many kinds of error, with no common base.
    """
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        secrets = [m[2] for form in (_IN_URL, _AS_PARAMETER) for m in form.finditer(address)]
        secrets += map(unquote, list(secrets))
        secrets += (
            value
            for name, value in os.environ.items()
            if _SECRET_NAME.search(name) and len(value) >= _SHORTEST_SECRET
        )
        cause = str(error).strip() or type(error).__name__
        for secret in sorted(filter(None, secrets), key=len, reverse=True):
            cause = cause.replace(secret, "***")
        # Later lines quote the query or its rows, and so may the words before a driver's own.
        cause = re.sub(r"^\w+: \[libpq\][^:]*: (?:ERROR: +)?", "", cause.splitlines()[0])
        error.args = (cause,)  # Dagster records the error that this one replaces
        error.__cause__ = error.__context__ = None
        raise InputError(f"cannot be read ({cause.rstrip('.')}).") from None
