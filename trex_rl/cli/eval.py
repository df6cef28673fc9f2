"""Measure a policy, without exploration, on episodes that training never saw.

trex-rl eval runs/default/trials/ppo-hunting-s0-1a2b3c4d stage.prey=fleeing
trex-rl eval pretrained stage=locomotion stage.speed=1
"""

import argparse
import json

from trex_rl.cli.options import add_overrides, positive_integer
from trex_rl.cli.subject import subject
from trex_rl.cli.terminal import Terminal, plain_table
from trex_rl.evaluation.episodes import evaluate
from trex_rl.evaluation.gates import gate_misses
from trex_rl.evaluation.onnx_policy import OnnxPolicy
from trex_rl.experiment.machine import local_cpus
from trex_rl.report.wording import figure


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "policy",
        metavar="POLICY",
        help="a trial's folder, or with stage=..., an .onnx file or 'pretrained'",
    )
    add_overrides(parser)
    parser.add_argument(
        "--episodes", type=positive_integer, metavar="N", help="default: evaluation.episodes"
    )
    parser.add_argument(
        "--json", action="store_true", help="print the means as eval.json holds them"
    )


def run(arguments: argparse.Namespace) -> int:
    with subject(arguments.policy, arguments.overrides, arguments.config_dir) as (config, policy):
        assert policy is not None
        stage, episodes = config.stage, arguments.episodes or config.evaluation.episodes
        evaluation = evaluate(
            OnnxPolicy(policy), stage, episodes, config.seed, threads=min(local_cpus(), 8)
        )
    means, spreads = evaluation.means(), evaluation.spreads()
    if arguments.json:
        print(json.dumps(means, indent=1))
        return 0
    terminal, table = Terminal(), plain_table(f"{stage.name}, {episodes} episodes", "mean", "std")
    for name, mean in means.items():
        table.add_row(name, figure(mean), figure(spreads[name]))
    terminal.out.print(table)
    if stage.gate:
        misses = gate_misses(stage.gate, means, episodes)
        terminal.say(f"Gate missed: {'; '.join(misses)}." if misses else "Gate passed.")
    return 0
