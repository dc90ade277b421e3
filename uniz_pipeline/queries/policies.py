"""The privacy settings that uniz.yaml has now, which hold without waiting for a run."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from uniz_pipeline.errors import UniZError

if TYPE_CHECKING:
    from uniz_pipeline.logs.privacy import Policy

KEYS = ("blocklist", "min_users", "min_clicks")


class Policies:
    """Follows the file. It is parsed but not validated, which would double a command's time."""

    def __init__(self, root: Path) -> None:
        self._path = root / "uniz.yaml"
        self._seen: bytes | None = None  # none also while there is no file
        self._logs: Any = None
        self._stricter: dict[tuple[str, str], Policy | None] = {}

    def stricter(self, name: str, built_with: dict[str, Any] | None) -> "Policy | None":
        """The policy to apply on top of a log's stored results; None if they hold to it already.

        A file that cannot be read might block anything, so then it raises `UniZError`.
        """
        self._follow()
        key = (name, repr(built_with))
        if key not in self._stricter:
            log = self._logs.get(name) if isinstance(self._logs, dict) else None
            written = built_with or {}
            if isinstance(log, dict):
                written = {key: log[key] for key in KEYS if log.get(key) is not None}
            self._stricter[key] = (
                None if written == built_with else _policy(name, written, built_with)
            )
        return self._stricter[key]

    def _follow(self) -> None:
        try:
            data = self._path.read_bytes()
        except FileNotFoundError:  # a store can be served alone
            data = None
        except OSError as error:
            raise UniZError(_unknown(f"{self._path} cannot be read ({error.strerror}).")) from None
        if data != self._seen:
            from uniz_pipeline.project.yaml_file import KINDS, read_document

            try:
                settings = read_document(self._path)[1] if data is not None else {"logs": {}}
            except UniZError as error:
                raise UniZError(_unknown(str(error))) from None
            if not isinstance(settings, dict) or settings.keys().isdisjoint(KINDS):
                raise UniZError(_unknown("uniz.yaml has no sections."))
            self._logs = settings.get("logs")
            self._seen, self._stricter = data, {}


def _policy(
    name: str, written: dict[str, Any], built_with: dict[str, Any] | None
) -> "Policy | None":
    from uniz_pipeline.logs.privacy import Policy
    from uniz_pipeline.project.loading import validated
    from uniz_pipeline.project.log_settings import Privacy

    try:
        now = Policy.of(validated(Privacy, written))
    except UniZError as error:
        raise UniZError(_unknown(f"uniz.yaml: logs.{name}.{error}")) from None
    return (
        None if built_with is not None and now == Policy.of(validated(Privacy, built_with)) else now
    )


def _unknown(cause: str) -> str:
    return f"{cause} Until it is mended, a log shows nothing, since that file says what is private."
