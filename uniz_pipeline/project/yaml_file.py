"""uniz.yaml as YAML, before any of it is given a meaning. Imports nothing heavy."""

import re
from pathlib import Path
from typing import Any

import yaml

from uniz_pipeline.errors import InputError, UniZError
from uniz_pipeline.tables.notes import noting_to
from uniz_pipeline.tables.streams import MIB, decode, naming

FILE = "uniz.yaml"
KINDS = ("graphs", "logs", "libraries")
MAX_BYTES = MIB
MAX_DEPTH = 50
# What editors write. The file has too few words to tell more apart.
ENCODINGS = ("utf-8", "utf-8-sig", "utf-16", "cp1252")


def read_document(path: Path) -> tuple[yaml.Node | None, Any]:
    """Return the file's nodes, which know their lines, and its values."""
    try:
        loader = _Loader(_read(path))
        tree = loader.get_single_node()
        _check_nodes(tree)
        return tree, loader.construct_document(tree) if tree else {}
    except yaml.reader.ReaderError as error:
        raise UniZError(
            f"{FILE} holds the control character U+{error.character:04X}. Remove it."
        ) from None
    except RecursionError:
        raise UniZError(f"{FILE} is nested too deeply. Check its brackets.") from None
    except yaml.MarkedYAMLError as error:
        raise UniZError(_syntax_message(error)) from None


class _Loader(yaml.SafeLoader):
    """Says on which line a value cannot be built, such as the date 2026-13-01."""

    def construct_object(self, node: yaml.Node, deep: bool = False) -> Any:
        try:
            return super().construct_object(node, deep)
        except (ValueError, LookupError, AttributeError):
            kind = node.tag.rpartition(":")[2]
            raise _at(node, f"this is no valid {kind}. Put it in quotes if it is text.") from None


def _read(path: Path) -> str:
    with naming(FILE), noting_to(lambda _: None):
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"it is larger than {MAX_BYTES // MIB} MiB, which is the limit.")
        text = decode(path.read_bytes(), None, ENCODINGS)
    # Text that is copied from a web page is indented with no-break spaces.
    return re.sub(r"(?m)(?:^|[:,])[ \xa0]+", lambda gap: gap[0].replace("\xa0", " "), text)


def _check_nodes(tree: yaml.Node | None) -> None:
    """Refuse repeated keys, and a file that is too large or deep once its aliases are expanded."""
    pending, size = [(tree, 0)] if tree else [], 0
    while pending:
        node, depth = pending.pop()
        size += 1 + len(node.value)
        if size > MAX_BYTES or depth > MAX_DEPTH:
            raise _at(
                node,
                f"with its aliases written out, the file is larger than {MAX_BYTES // MIB} MiB "
                f"or nested over {MAX_DEPTH} deep, which are the limits.",
            )
        if isinstance(node, yaml.MappingNode):
            _refuse_repeated_keys(node)
            pending += ((child, depth + 1) for pair in node.value for child in pair)
        elif isinstance(node, yaml.SequenceNode):
            pending += ((child, depth + 1) for child in node.value)


def _refuse_repeated_keys(node: yaml.MappingNode) -> None:
    """PyYAML would keep the last, and so lose an edge type in silence."""
    seen = set()
    for key, _ in node.value:
        if isinstance(key, yaml.ScalarNode):
            if key.value in seen:
                raise _at(key, f"{key.value} is given twice. Rename one.")
            seen.add(key.value)


def _at(node: yaml.Node, text: str) -> UniZError:
    return UniZError(f"{FILE}, line {node.start_mark.line + 1}: {text}")


def _syntax_message(error: yaml.MarkedYAMLError) -> str:
    lines = sorted({m.line + 1 for m in (error.context_mark, error.problem_mark) if m})
    fix = "Check the indentation and brackets, and quote a value that holds * : # or a comma."
    if "'\\t'" in str(error.problem):
        fix = "Indent with spaces, not tabs."
    elif "escape" in str(error.problem):
        fix = "Write a path with / or in single quotes."
    place = " to ".join(f"line {line}" for line in lines)
    return f"{FILE}, {place}: {' '.join(filter(None, (error.context, error.problem)))}. {fix}"
