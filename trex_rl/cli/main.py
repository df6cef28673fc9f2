"""The `trex-rl` command. Each subcommand is the module of its name."""

import argparse
import importlib
import os
import sys
from collections.abc import Sequence
from importlib.metadata import version

from trex_rl.errors import BadInputError
from trex_rl.imports import heavy_imports

COMMANDS = {
    "sweep": "train algorithms, stages, seeds and settings, and compare them",
    "train": "train one trial; with -m, a sweep",
    "eval": "measure a policy",
    "view": "watch a policy or a model, or record it",
    "status": "show a sweep's progress",
    "report": "rebuild the comparison of one or more sweeps",
    "sync": "upload a sweep to W&B",
    "dashboard": "create a sweep's W&B workspace",
}


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="trex-rl",
        description="Sweeps of reinforcement learning on legged bodies.",
        epilog="commands:\n" + "\n".join(f"  {name:10} {text}" for name, text in COMMANDS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=version("trex-rl"))
    parser.add_argument("command", choices=COMMANDS, metavar="COMMAND")
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help="see trex-rl COMMAND --help")
    chosen = parser.parse_args(arguments)

    sys.path.append(os.getcwd())  # For stage.env_id=module:ID.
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
        print(f"Error: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        return 141
