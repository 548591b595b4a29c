"""Building the classes that a config names under `_target_`, and deciding which may be built."""

import importlib
import inspect
from collections.abc import Mapping
from dataclasses import make_dataclass
from pathlib import Path
from typing import Any, get_type_hints

from flogen.config import parse
from flogen.errors import UserError

TARGET = "_target_"


def foreign_code(config: Any) -> set[str]:
    return _named_code(config) - _shipped_code()


def require_trusted(config: Any, source: Path) -> None:
    """Refuse a config, read from a file, that would import or call anything but the shipped options."""
    foreign = foreign_code(config)
    if foreign:
        raise UserError(
            f"{source} asks to run {', '.join(sorted(foreign))}, which is not part of flogen. "
            "If you trust this file, add trust=true."
        )


def _named_code(node: Any) -> set[str]:
    """Module and class names, and interpolations, which could fetch either from anywhere."""
    if isinstance(node, Mapping):
        named = {str(node[key]) for key in (TARGET, "experiment") if key in node}
        return named.union(*map(_named_code, node.values()))
    if isinstance(node, list | tuple):
        return set().union(*map(_named_code, node))
    return {node} if isinstance(node, str) and "${" in node else set()


def _shipped_code() -> set[str]:
    groups = Path(importlib.import_module("flogen.conf").__path__[0])
    lines = (line.partition(": ") for path in groups.glob("*/*.yaml") for line in path.read_text("utf-8").splitlines())
    return {value for key, _, value in lines if key in (TARGET, "experiment")}


def build(node: Mapping[str, Any], group: str, *derived: Any) -> Any:
    """Call the node's class with `derived`, then the node's options, which its annotations check."""
    module, _, name = str(node.get(TARGET)).rpartition(".")
    try:
        target = getattr(importlib.import_module(module), name)
    except (ImportError, AttributeError, ValueError) as error:
        raise UserError(
            f"{group}.{TARGET}={node.get(TARGET)} cannot be imported: {error}. Check the name and PYTHONPATH."
        ) from error
    hints = get_type_hints(target.__init__)
    options = list(inspect.signature(target).parameters.values())[len(derived) :]
    schema = make_dataclass(name, [(option.name, hints.get(option.name, Any)) for option in options])
    defaults = {option.name: option.default for option in options if option.default is not option.empty}
    given = {key: value for key, value in node.items() if key != TARGET}
    return target(*derived, **vars(parse(schema, defaults | given, f"{group}.")))
