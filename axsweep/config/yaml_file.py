"""Read a config file, keeping each scalar as it was typed: only its key's type can say what `1.10` or `007` is."""

import re
from pathlib import Path
from typing import Any

import yaml

from axsweep.errors import UserError

MAX_BYTES = 4 * 2**20
MAX_VALUES = 500_000
MAX_DEPTH = 20


class Quoted(str):
    """Text that stood in quotes, so its commas and brackets are not Hydra's grammar."""


class _Loader(yaml.SafeLoader):
    def text(self, node: yaml.ScalarNode) -> str:
        return Quoted(node.value) if node.style else str(node.value)

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node = super().compose_mapping_node(anchor)
        seen = set()
        for key in (key for key, _ in node.value if isinstance(key, yaml.ScalarNode)):
            if key.value in seen:
                raise yaml.MarkedYAMLError(problem=f"the key {key.value} is given twice", problem_mark=key.start_mark)
            seen.add(key.value)
        return node


for _tag in ("str", "int", "float", "bool", "timestamp", "value"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", _Loader.text)


def read_yaml(path: Path) -> dict[str, Any]:
    """The mapping in a file. An empty file is an empty mapping."""
    too_deep = UserError(f"{path}: nested more than {MAX_DEPTH} deep, or over {MAX_VALUES:,} values")
    try:
        if path.stat().st_size > MAX_BYTES:
            raise UserError(f"{path}: a config file may hold at most {MAX_BYTES // 2**20} MiB")
        data = path.read_bytes()
        documents = [item for item in yaml.load_all(data, _Loader) if item is not None]
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}") from None
    except yaml.MarkedYAMLError as error:
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        hint = "; it holds a no-break space, which YAML takes for a letter" if b"\xc2\xa0" in data else ""
        raise UserError(f"{path}{line}: not valid YAML: {error.problem}{hint}") from None
    except yaml.YAMLError as error:
        raise UserError(f"{path}: not YAML text; save it as UTF-8 ({str(error).splitlines()[0]})") from None
    except RecursionError:
        raise too_deep from None
    if len(documents) > 1 or not all(isinstance(item, dict) for item in documents):
        raise UserError(f"{path}: a config file must be one mapping of `key: value` lines")
    if not _within_limits(documents):
        raise too_deep
    return documents[0] if documents else {}


def package_header(path: Path) -> str | None:
    """The package that a `# @package` line names, among the `# @` lines that open a file."""
    opening = yaml.reader.Reader(path.read_bytes()).prefix(512)
    header = re.match(r"\ufeff?(?:\s*#\s*@.*\n)*?\s*#\s*@package +([^\s\0]+)", opening)
    return header[1] if header else None


def listed(value: Any) -> list[Any]:
    """In a file, one item may stand for a list of it, and nothing for an empty list."""
    return value if isinstance(value, list) else [] if value is None else [value]


def _within_limits(level: list[Any]) -> bool:
    """Counts an alias at each use, as everything that later walks the data will."""
    count = 0
    for _ in range(MAX_DEPTH):
        containers = [
            item.values() if isinstance(item, dict) else item for item in level if isinstance(item, dict | list)
        ]
        count += sum(map(len, containers))
        if count > MAX_VALUES:
            return False
        level = [item for container in containers for item in container]
    return not level
