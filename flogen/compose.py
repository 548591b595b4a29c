"""Composing configs with Hydra, and saying briefly why one does not compose."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import resources
from typing import Any, cast

import hydra
from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.errors import HydraException, MissingConfigException, OverrideParseException
from omegaconf import DictConfig, OmegaConf
from omegaconf.errors import OmegaConfBaseException
from yaml import YAMLError

from flogen.arguments import rewrite
from flogen.config import suggest
from flogen.errors import UserError, require

CONFIG_PACKAGE = "flogen.conf"


def config_text(command: str) -> str:
    return (resources.files(CONFIG_PACKAGE) / f"{command}.yaml").read_text("utf-8")


def defaults_of(command: str) -> dict[str, Any]:
    return cast(dict[str, Any], OmegaConf.to_container(OmegaConf.create(config_text(command))))


def shipped_options() -> dict[str, list[str]]:
    """Each config group's options."""
    folders = (entry for entry in resources.files(CONFIG_PACKAGE).iterdir() if entry.is_dir())
    groups = {
        folder.name: sorted(file.name.removesuffix(".yaml") for file in folder.iterdir() if file.name.endswith(".yaml"))
        for folder in folders
    }
    return {name: options for name, options in sorted(groups.items()) if options}


def plain(config: DictConfig) -> dict[str, Any]:
    return cast(dict[str, Any], OmegaConf.to_container(config, resolve=True))


def compose(command: str, overrides: Sequence[str] = ()) -> dict[str, Any]:
    """The resolved config of `flogen <command> <overrides>`."""
    open_keys = [key for key, value in defaults_of(command).items() if value == {}]
    # Two kinds of override bypass Hydra: import's data=FILE, which it would take for a choice in the config group
    # `data`, and the entries of mappings such as `conditions`, whose names are the user's and may hold any sign.
    files = [item for item in overrides if command == "import" and item.startswith("data=")]
    entries = [item for item in overrides if "=" in item and item.lstrip("+").partition(".")[0] in open_keys]
    with short_errors(command), hydra.initialize_config_module(CONFIG_PACKAGE, version_base="1.3"):
        config = plain(hydra.compose(command, [rewrite(item) for item in overrides if item not in files + entries]))
        for key, _, value in (entry.lstrip("+").rpartition("=") for entry in entries):
            group, _, name = key.partition(".")
            parsed = OverridesParser.create().parse_override(rewrite(f"{group}={value}"))
            require(not parsed.is_sweep_override(), f"{key}={value} is not a list. Write {key}=[{value}].")
            config[group][name] = parsed.value()
    return config | {key: value for key, _, value in (item.partition("=") for item in files)}


@contextmanager
def short_errors(command: str) -> Iterator[None]:
    """Turn Hydra's errors into ours. Its own remedy for a typo, a plus sign, would hide the typo."""
    try:
        yield
    except MissingConfigException as error:
        group, _, option = str(error.missing_cfg_file).rpartition("/")
        if not error.options:
            raise UserError(str(error).splitlines()[0]) from error
        raise UserError(f"{group}={option} is not known. {suggest(option, error.options)}") from error
    except OverrideParseException as error:
        raise UserError(f"Cannot read '{error.override}'. Write key=value, and lists as key=[1,2].") from error
    except (HydraException, OmegaConfBaseException, YAMLError) as error:
        raise UserError(_explain(error, command)) from error


def _explain(error: Exception, command: str) -> str:
    unknown = re.match(r"Could not override '([^']+)'", str(error))
    if (unknown and unknown[1] in shipped_options()) or "key 'concat." in str(error):
        group = unknown[1] if unknown else "This loss"
        return f"{group} belongs to another experiment. Leave it out, or change experiment=."
    if unknown:
        return f"There is no option {unknown[1]} here. {_nearest_key(unknown[1], command)}"
    if "Ambiguous value" in str(error):
        return f"{str(error).splitlines()[0]}. Write a list as key=[1,2], or sweep with `flogen train -m`."
    return " ".join(str(error).split("\n\n")[0].split())


def _nearest_key(key: str, command: str) -> str:
    def leaves(node: dict[str, Any], prefix: str) -> Iterator[str]:
        for name, value in node.items():
            yield f"{prefix}{name}"
            yield from leaves(value, f"{prefix}{name}.") if isinstance(value, dict) else ()

    known = [name for name in leaves(compose(command), "") if name != key]
    exact = [name for name in known if name.endswith(f".{key}")]
    hint = f"Did you mean {exact[0]}?" if exact else suggest(key, known)
    listing = "Add `--cfg job` to list this run's." if command == "train" else f"See `flogen {command} --help`."
    return f"{hint} {listing}" if hint.startswith("Did") else listing
