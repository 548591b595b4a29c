"""Rewriting what users type into what Hydra's grammar accepts."""

import re
from pathlib import Path

from hydra.core.override_parser.types import Quote, QuotedString

PATH_KEYS = {
    *("cases", "checkpoint", "data", "grid", "index", "input", "output", "resume", "x"),
    *("data.path", "finetune.checkpoint", "hydra.run.dir", "hydra.sweep.dir"),
}
FLAGS_WITH_A_VALUE = {"--config-dir", "-cd", "--cfg", "-c", "--package", "-p", "--config-name", "-cn"}


def split_flags(arguments: list[str]) -> tuple[list[str], list[str]]:
    """Flags and overrides, each in their order. argparse refuses a flag between two overrides."""
    flags: list[str] = []
    overrides: list[str] = []
    for before, argument in zip(["", *arguments], arguments, strict=False):
        (flags if argument.startswith("-") or before in FLAGS_WITH_A_VALUE else overrides).append(argument)
    return flags, overrides


def rewrite(override: str, sweeping: bool = False) -> str:
    key, equals, value = override.partition("=")
    if not equals:
        return override
    if key in PATH_KEYS:
        value = _paths(value, sweeping)
    elif key == "decoder_input_layer":
        value = ",".join(map(_quoted, value.split(",")))
    elif key == "code_layer" and "[" in value:
        key, value = "code_layer.widths", value.replace("none", "[]")
    # Hydra would read range() as a sweep; for a prediction it is one value, a polar's angles.
    if not sweeping and re.fullmatch(r"range\(.*\)", value):
        value = _quoted(value)
    return f"{key}={value}"


def _paths(value: str, sweeping: bool) -> str:
    if value == "null":
        return value
    if not Path(value).exists():
        if value.startswith("[") and value.endswith("]") and not (sweeping and "],[" in value):
            return f"[{','.join(_quoted(path.strip()) for path in value[1:-1].split(',') if path.strip())}]"
        if sweeping and "," in value:
            return ",".join(_paths(path, False) for path in re.findall(r"\[.*?\]|[^,]+", value))
    return _quoted(value)


def _quoted(text: str) -> str:
    already = len(text) > 1 and text[0] == text[-1] and text[0] in "'\""
    return text if already else QuotedString(text, Quote.single).with_quotes()
