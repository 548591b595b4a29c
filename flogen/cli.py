"""The `flogen` command: from arguments to a subcommand. Imports no torch."""

import atexit
import gc
import importlib
import logging
import os
import re
import sys
from importlib.metadata import version

from flogen.arguments import split_flags
from flogen.compose import compose, config_text, shipped_options
from flogen.config import suggest
from flogen.errors import UserError, require

COMMANDS = {
    "train": "train a model; -m sweeps over comma-separated values; resume=DIR continues a run",
    "predict": "predict from a checkpoint",
    "evaluate": "score a checkpoint against known results, and write a report",
    "import": "build a database from solver output",
    "inspect": "show what a database, record file or checkpoint holds",
    "export": "write a checkpoint as one ONNX file",
}


def main(arguments: list[str] | None = None) -> int:
    if arguments is None:
        # Searching torch's modules for garbage, as they load and at exit, takes a third of a short command.
        gc.set_threshold(50_000)
        atexit.register(gc.freeze)
    logging.basicConfig(format="%(message)s", stream=sys.stdout, force=True)
    logging.getLogger("flogen").setLevel(logging.INFO)
    logging.raiseExceptions = False
    try:
        _dispatch(sys.argv[1:] if arguments is None else arguments)
    except UserError as error:
        print(f"flogen: {error}", file=sys.stderr)
        return 1
    except BrokenPipeError:  # the reader, `head` say, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except OSError as error:
        print(f"flogen: {error}. Check the path, its permissions and the free space.", file=sys.stderr)
        return 1
    except (MemoryError, RuntimeError) as error:
        if not re.search("MemoryError|can't allocate memory", repr(error)):  # torch's are RuntimeErrors
            raise
        print("flogen: out of memory. Try a smaller trainer.batch_size, or data.storage=file.", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("flogen: interrupted.", file=sys.stderr)
        return 130
    return 0


def _dispatch(arguments: list[str]) -> None:
    command, *rest = arguments or ["--help"]
    if command in ("-h", "--help", "--version"):
        print(f"flogen {version('flogen')}" if command == "--version" else _overview())
        return
    require(command in COMMANDS, f"There is no command '{command}'. {suggest(command, COMMANDS)}")
    flags, overrides = split_flags(rest)
    if {"-h", "--help"} & set(flags):
        print(_help(command))
    elif command == "train":
        from flogen.commands.launch import launch

        launch(flags, overrides)
    else:
        require(
            not flags,
            f"flogen {command} takes key=value, not {' '.join(flags)}. See `flogen {command} --help`.",
        )
        config = compose(command, overrides)
        module = "import_" if command == "import" else command
        importlib.import_module(f"flogen.commands.{module}").run(config)


def _overview() -> str:
    commands = "\n".join(f"  {name:<9} {summary}" for name, summary in COMMANDS.items())
    return f"Usage: flogen COMMAND [key=value ...]\n\n{commands}\n\n`flogen COMMAND --help` lists a command's options."


def _help(command: str) -> str:
    text = f"flogen {command} [key=value ...]: {COMMANDS[command]}\n\n"
    if command != "train":
        return text + config_text(command)
    groups = "\n".join(f"  {group}={'|'.join(options)}" for group, options in shipped_options().items())
    options = config_text(command).split("\n\n", 1)[1]
    return (
        f"{text}{groups}\n\n{options}\n"
        "data.path=FILE trains on your data, and hydra.run.dir=DIR names the run folder.\n"
        "--cfg job prints every option of a run, and --config-dir DIR adds your own."
    )
