"""Measure a policy, without exploration, on episodes that training never saw.

trex-rl eval runs/default/trials/ppo-hunting-s0-1a2b3c4d stage.prey=fleeing
trex-rl eval pretrained stage=locomotion stage.speed=1
trex-rl eval pretrained stage=go1 --against other.onnx
"""

import argparse
import json

from trex_rl.cli.options import add_overrides, positive_integer
from trex_rl.cli.policy_source import fitting_policy, policy_source
from trex_rl.cli.terminal import Terminal, plain_table
from trex_rl.config.overrides import parse_override
from trex_rl.envs.stage import Stage
from trex_rl.evaluation.episodes import Evaluation, evaluate
from trex_rl.evaluation.gates import gate_misses
from trex_rl.evaluation.onnx_policy import OnnxPolicy
from trex_rl.runtime.ray_startup import local_cpus


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "policy",
        metavar="POLICY",
        help="a trial's folder, or with stage=..., an .onnx file or 'pretrained'",
    )
    add_overrides(parser)
    parser.add_argument(
        "--episodes",
        type=positive_integer,
        metavar="N",
        help="in each test; default: evaluation.episodes, or 1,024 for go1",
    )
    output = parser.add_mutually_exclusive_group()
    output.add_argument(
        "--json", action="store_true", help="print the means as eval.json holds them"
    )
    output.add_argument(
        "--against", metavar="POLICY", help="compare with this one, on the same episodes"
    )


def run(arguments: argparse.Namespace) -> int:
    config, policy = policy_source(arguments.policy, arguments.overrides, arguments.config_dir)
    assert policy is not None
    stage, policies = config.stage, [policy]
    if arguments.against:
        policies.append(fitting_policy(arguments.against, stage))
    asked = "evaluation.episodes" in (parse_override(text).key for text in arguments.overrides)
    usual = None if asked else stage.scoring.episodes
    episodes = arguments.episodes or usual or config.evaluation.episodes
    evaluation, *rivals = (
        evaluate(OnnxPolicy(each), stage, episodes, config.seed, threads=min(local_cpus(), 8))
        for each in policies
    )
    means = evaluation.means()
    if arguments.json:
        print(json.dumps(means, indent=1))
        return 0
    terminal = Terminal()
    _show_metrics(terminal, stage, evaluation, *rivals)
    if stage.gate:
        misses = gate_misses(stage.scaled_gate(), means, episodes)
        terminal.say(f"Gate missed: {'; '.join(misses)}." if misses else "Gate passed.")
    return 0


def _show_metrics(
    terminal: Terminal, stage: Stage, evaluation: Evaluation, rival: Evaluation | None = None
) -> None:
    from trex_rl.report.cells import cell_rows, metric_rows, tally_cells

    rows = cell_rows(stage, evaluation, rival) if stage.tests or rival else metric_rows(evaluation)
    table = plain_table(f"{stage.name}, {len(evaluation):,} episodes", *list(rows[0])[1:])
    for row in rows:
        table.add_row(*row.values())
    terminal.out.print(table)
    terminal.say(tally_cells(rows))
