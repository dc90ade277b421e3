"""Where an export may be written, and who may read it."""

from pathlib import Path

from uniz_pipeline.errors import UniZError
from uniz_pipeline.project.loading import load_project
from uniz_pipeline.project.yaml_file import FILE
from uniz_pipeline.store.access import Access
from uniz_pipeline.store.warehouse import Stored, Warehouse
from uniz_pipeline.tables.files import is_own_file, present_files, would_match


class ExportGuard:
    def __init__(self, warehouse: Warehouse, space: Stored, force: bool) -> None:
        self._root, self._space, self._force = warehouse.root, space, force
        self._patterns: dict[str, list[str]] = {}  # by section
        self._problem = None
        try:
            if (self._root / FILE).exists():
                sections = load_project(self._root).settings.sections
                self._patterns = {name: section.patterns for name, section in sections.items()}
        except UniZError as error:
            self._problem = str(error)

    def access(self, target: Path) -> Access:
        """Return who may read an export: only those who can read the results and inputs."""
        sources = present_files(self._root, self._patterns.get(self._space.entry.section, ()))
        return Access.of([self._space.path("entity_topics"), *sources], target.parent)

    def check(self, file: Path) -> None:
        if is_own_file(file, self._root):
            raise UniZError(f"{file} belongs to the warehouse. Export somewhere else.")
        for name, patterns in self._patterns.items():
            inputs = present_files(self._root, patterns) if file.exists() else []
            if file.resolve() in map(Path.resolve, inputs):
                raise UniZError(f"{file} is an input of {name}. Export somewhere else.")
            for pattern in (p for p in patterns if would_match(file, self._root, p)):
                raise UniZError(
                    f"{file} matches {pattern!r}, so the next run would read it as an input of "
                    f"{name}. Export somewhere else."
                )
        if file.exists() and not self._force:
            raise UniZError(f"{file} exists. Choose another path, or replace it with --force.")
        if file.exists() and self._problem:
            raise UniZError(f"{self._problem} Until it is mended, {file} might be an input.")
