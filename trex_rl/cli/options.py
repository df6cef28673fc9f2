"""Options that several commands share."""

import argparse
from pathlib import Path


def add_overrides(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("overrides", nargs="*", metavar="KEY=VALUE", help="Hydra overrides")
    add_config_dirs(parser)


def add_config_dirs(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--config-dir", "-cd", "--config-path", "-cp",
        type=Path, action="append", default=[], metavar="DIR",
        help="a folder with your own stage/, algorithm/, resources/, experiment/ or sweeps/ files",
    )  # fmt: skip


def positive_integer(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def add_episode_choice(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--episode", type=_episode, metavar="N|worst", help="one episode of the evaluation, from 0"
    )
    parser.add_argument("--test", metavar="NAME", help="only this one of the stage's tests")
    parser.add_argument(
        "--episodes", type=positive_integer, metavar="N",
        help="in each test; default: evaluation.episodes, or 1,024 for go1",
    )  # fmt: skip


def _episode(text: str) -> int | str:
    if text != "worst" and not (text.isdecimal() and int(text) < 2**31):
        raise argparse.ArgumentTypeError(f"{text!r} is neither an episode's number nor 'worst'")
    return text if text == "worst" else int(text)
