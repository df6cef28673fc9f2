"""The `trex-rl` command. Each subcommand is the module of its name."""

import argparse
import importlib
import sys
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Any

from trex_rl.errors import BadInputError
from trex_rl.runtime.imports import heavy_imports
from trex_rl.runtime.user_code import import_from_current_folder, missing_code

COMMANDS = {
    "sweep": "train algorithms, stages, seeds and settings, and compare them",
    "train": "train one trial; with -m, a sweep",
    "resume": "finish what is unfinished in a sweep's output",
    "eval": "measure a policy",
    "view": "watch a policy or a model, or record it",
    "inspect": "show the feet, pose and servos that are worked out of a robot's file",
    "status": "show a sweep's progress",
    "report": "compare one or more sweeps: the page, or a table or figure for a paper",
    "clean": "list the files of a sweep that can go, and remove them",
    "sync": "upload a sweep to W&B",
    "dashboard": "create a sweep's W&B workspace",
}


class _Completion(argparse.Action):
    def __call__(self, parser: argparse.ArgumentParser, _: Any, request: Any, *__: Any) -> None:  # type: ignore[override]
        from trex_rl.cli.completion import answer

        try:
            print(answer(request, COMMANDS))
        except BadInputError as error:
            parser.error(str(error))
        parser.exit()


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="trex-rl",
        description="Sweeps of reinforcement learning on legged bodies.",
        epilog="commands:\n" + "\n".join(f"  {name:10} {text}" for name, text in COMMANDS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=version("trex-rl"))
    parser.add_argument(
        "--shell-completion", "-sc", action=_Completion, metavar="install=SHELL",
        help='tab completion for bash, zsh or fish: eval "$(trex-rl -sc install=bash)"',
    )  # fmt: skip
    parser.add_argument("command", choices=COMMANDS, metavar="COMMAND")
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help="see trex-rl COMMAND --help")
    chosen = parser.parse_args(arguments)

    import_from_current_folder()
    try:
        with heavy_imports():
            command = importlib.import_module(f"trex_rl.cli.{chosen.command}")
        parser = argparse.ArgumentParser(
            prog=f"trex-rl {chosen.command}",
            description=command.__doc__,
            conflict_handler="resolve",
            formatter_class=argparse.RawDescriptionHelpFormatter,
        )
        command.add_arguments(parser)
        return int(command.run(parser.parse_intermixed_args(chosen.arguments)))
    except BadInputError as error:
        hints = filter(None, (missing_code(Path(word)) for word in chosen.arguments))
        print(f"Error: {error}", *hints, sep="\n", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        return 141
