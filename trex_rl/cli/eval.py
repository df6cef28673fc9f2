"""Measure a policy, without exploration, on episodes that training never saw.

trex-rl eval runs/default/trials/ppo-hunting-s0-1a2b3c4d stage.prey=fleeing
trex-rl eval pretrained stage=go1 --against other.onnx
trex-rl eval TRIAL --trace worst.png
trex-rl eval SWEEP stage.payload=0,5,10 --metric falls --to falls.png
trex-rl eval TRIAL --limits
"""

import argparse
import io
import json
import math
import os
import shlex
from collections import Counter
from pathlib import Path

import numpy as np

from trex_rl.cli.options import add_episode_choice, add_overrides
from trex_rl.cli.outputs import FIGURES, check_output, write_output
from trex_rl.cli.policy_groups import is_sweep
from trex_rl.cli.policy_source import fitting_policy
from trex_rl.cli.subject import Subject
from trex_rl.cli.terminal import Terminal, plain_table
from trex_rl.config.overrides import parse_override
from trex_rl.envs.legged import LeggedEnv
from trex_rl.errors import BadInputError
from trex_rl.evaluation import limits
from trex_rl.evaluation.endings import FAILURES, in_words, worst
from trex_rl.evaluation.gates import gate_misses
from trex_rl.evaluation.trace import trace
from trex_rl.report.cells import cell_rows, metric_rows, tally_cells
from trex_rl.report.own_files import CREATOR
from trex_rl.report.wording import tally

MODES = {
    "one policy's scores": ("json", "against"),
    "--trace or --record": ("trace", "record", "episode"),
    "--limits": ("limits", "seconds", "json", "against"),
    "several values or policies": ("metric", "to", "json", "against"),
}
"""The options that go with each."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "policy", metavar="POLICY",
        help="trials' folders or a sweep's, or with stage=..., an .onnx file or 'pretrained'",
    )  # fmt: skip
    add_overrides(parser)
    add_episode_choice(parser)
    add = parser.add_argument
    add("--json", action="store_true", help="print the means as eval.json holds them")
    add("--against", metavar="POLICY", help="compare with this one, on the same episodes")
    add("--trace", type=Path, metavar="FILE", help="the worst episode's steps: .csv, or a figure")
    add("--record", type=Path, metavar="FILE", help="the first episode's qpos: .npz or .npy")
    add(
        "--metric", type=lambda text: text.split(","), action="extend", metavar="NAME[,NAME...]",
        help="what to show for an override with several values",
    )  # fmt: skip
    add("--to", type=Path, metavar="FILE", help="write those metrics as .csv, or as a figure")
    add(
        "--limits", action="store_true",
        help=f"find where one episode in ten fails, from {limits.EPISODES} episodes an axis",
    )  # fmt: skip
    add("--seconds", type=_seconds, help=f"of an episode for --limits; default: {limits.SECONDS:g}")


def _seconds(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"{text!r} is not a time above 0")
    return float(text)


def run(arguments: argparse.Namespace) -> int:
    more = [text for text in arguments.overrides if _is_policy(text)]
    overrides = [text for text in arguments.overrides if text not in more]
    sources, terminal = [arguments.policy, *more], Terminal()
    varied = [override.key for override in map(parse_override, overrides) if override.varies]
    if arguments.trace or arguments.record:
        _check_options(arguments, "--trace or --record")
        if more:
            raise BadInputError("--trace and --record take one policy.")
        _write_episode(terminal, arguments)
    elif arguments.limits:
        from trex_rl.cli.eval_map import show_limits

        _check_options(arguments, "--limits")
        show_limits(terminal, sources, overrides, arguments)
    elif varied or more or is_sweep(arguments.policy):
        from trex_rl.cli.eval_map import show_map

        _check_options(arguments, "several values or policies")
        show_map(terminal, sources, overrides, arguments)
    else:
        _check_options(arguments, "one policy's scores")
        _show_scores(terminal, arguments)
    return 0


def _is_policy(text: str) -> bool:
    """And not an override."""
    key, equals, _ = text.partition("=")
    named = "/" in text or text.startswith("pretrained") or text.endswith(".onnx")
    return "://" in key or os.path.exists(text) or (named and not equals)


def _check_options(arguments: argparse.Namespace, mode: str) -> None:
    for option in dict.fromkeys(option for options in MODES.values() for option in options):
        value = getattr(arguments, option)
        if value is not None and value is not False and option not in MODES[mode]:
            fitting = " or with ".join(name for name in MODES if option in MODES[name])
            raise BadInputError(f"--{option} goes with {fitting}, not with {mode}.")


def _show_scores(terminal: Terminal, arguments: argparse.Namespace) -> None:
    if arguments.json and arguments.against:
        raise BadInputError("--json prints one policy's means, so it cannot go with --against.")
    subject = Subject(arguments.policy, arguments.overrides, arguments)
    stage = subject.stage
    other = arguments.against and fitting_policy(arguments.against, stage)
    subject.warn_if_idle(subject.tests)
    evaluation, rival = subject.evaluation(), subject.evaluation(other) if other else None
    if arguments.json:
        print(json.dumps(evaluation.means(), indent=1))
        return
    rows = cell_rows(stage, evaluation, rival) if stage.tests or rival else metric_rows(evaluation)
    table = plain_table(f"{stage.name}, {len(evaluation):,} episodes", *list(rows[0])[1:])
    for row in rows:
        table.add_row(*row.values())
    terminal.out.print(table)
    terminal.say(tally_cells(rows))
    if failed := Counter(each.cause for each in evaluation.endings if each.cause in FAILURES):
        first = in_words(*worst(evaluation.endings, stage)[:4])
        counts = f"{failed.total():,} of {len(evaluation.endings):,}"
        terminal.say(f"{counts} episodes failed: {tally(failed)}. {first} --trace FILE shows it.")
    if stage.gate and not arguments.test:  # The gate is for all tests together.
        misses = gate_misses(stage.scaled_gate(), evaluation.means(), subject.episodes)
        terminal.say(f"Gate missed: {'; '.join(misses)}." if misses else "Gate passed.")


def _write_episode(terminal: Terminal, arguments: argparse.Namespace) -> None:
    from trex_rl.report.trace_files import trace_file

    check_output(arguments.trace, "--trace", (".csv", *FIGURES))
    check_output(arguments.record, "--record", (".npz", ".npy"))
    subject = Subject(arguments.policy, arguments.overrides, arguments)
    if arguments.record and not issubclass(subject.stage.task_class, LeggedEnv):
        raise BadInputError(f"--record needs a legged stage, which {subject.stage.name} is not.")
    usual = "worst" if arguments.trace else 0
    test, scene = subject.episode(usual if arguments.episode is None else arguments.episode)
    subject.warn_if_idle([test])
    found = trace(scene)
    story = in_words(test, scene.episode or 0, found.seconds, found.cause)
    terminal.say(story)
    if file := arguments.trace:
        write_output(terminal, file, trace_file(found, story, file.suffix.lower()))
    if file := arguments.record:
        clip, fps = io.BytesIO(), round(1 / found.dt, 6)
        if file.suffix.lower() == ".npz":
            np.savez(clip, qpos=found.qpos, fps=fps, creator=CREATOR)
        else:
            np.save(clip, found.qpos)
        write_output(terminal, file, clip.getvalue(), f": {len(found.qpos):,} rows at {fps:g} fps")
    watch = ["trex-rl", "view", arguments.policy, *arguments.overrides]
    watch += [f"--config-dir={folder}" for folder in arguments.config_dir]
    watch += [*(["--test", test] if test else []), "--episode", str(scene.episode)]
    terminal.say(f"Watch it with: {shlex.join(watch)}")
