"""The list of erased users. It holds salted hashes, so it keeps no id and outlives the store."""

import hashlib
import json
import secrets
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Self

from uniz_pipeline.errors import UniZError
from uniz_pipeline.spellings import spellings
from uniz_pipeline.store.atomic import write_json
from uniz_pipeline.store.warehouse import Warehouse


@dataclass(frozen=True)
class Erased:
    salt: str = ""
    hashes: list[str] = field(default_factory=list)

    @classmethod
    def read(cls, root: Path, section: str) -> Self:
        path = cls.path(root, section)
        try:
            return cls(**json.loads(path.read_text(encoding="utf-8"))) if path.exists() else cls()
        except (ValueError, TypeError):
            raise UniZError(f"{path} is damaged. Restore it, or erased users come back.") from None

    @staticmethod
    def path(root: Path, section: str) -> Path:
        return root / f"erased_{section}.json"

    def add(self, root: Path, section: str, users: Iterable[str]) -> Self:
        """Write the list with these users too, and return it."""
        salted = type(self)(self.salt or secrets.token_hex(16))
        longer = replace(salted, hashes=sorted({*self.hashes, *map(salted.hash, users)}))
        write_json(self.path(root, section), asdict(longer), Warehouse(root).access(section))
        return longer

    def hash(self, user: str) -> str:
        return hashlib.sha256((self.salt + user).encode()).hexdigest()

    def among(self, users: Iterable[str]) -> list[str]:
        hashes = set(self.hashes)
        if not hashes:
            return []
        # A user may have been erased under the spelling of a file, such as 12.0 for 12.
        return [u for u in users if not hashes.isdisjoint(map(self.hash, spellings(u)))]
