"""Stages with several tests, policies with a memory, and two policies side by side."""

import numpy as np
import onnx.parser
import pytest

from trex_rl.envs.stage import Stage
from trex_rl.errors import BadInputError
from trex_rl.evaluation.episodes import Evaluation, evaluate
from trex_rl.evaluation.metrics import metric_names
from trex_rl.evaluation.onnx_policy import OnnxPolicy
from trex_rl.report.cells import cell_rows, tally_cells


def summing_policy(batch, kept=1):
    text = f"""<ir_version: 8, opset_import: ["" : 17]>
        sum (float[{batch}, 1] seen, float[{batch}, 1] sum) => (float[{batch}, 1] act, float[{batch}, {kept}] next)
        {{ act = Add(seen, sum)  next = Concat<axis=1>({", ".join(["act"] * kept)}) }}"""  # noqa: E501
    return OnnxPolicy(onnx.parser.parse_model(text).SerializeToString())


@pytest.mark.parametrize("batch", ["n", 1])
def test_each_robot_keeps_its_own_memory_until_it_is_forgotten(batch):
    policy, seen = summing_policy(batch), np.float32([[1], [10]])
    policy.check_fits("toy", 1, 1)
    assert [policy(seen)[:, 0].tolist() for _ in range(3)] == [[1, 10], [2, 20], [3, 30]]
    policy.forget()
    assert policy(seen[:1]).tolist() == [[1]]


def test_a_memory_that_does_not_come_back_in_its_size_is_refused():
    with pytest.raises(BadInputError, match="same size"):
        summing_policy("n", kept=2).check_fits("toy", 1, 1)


@pytest.mark.system
def test_every_test_has_its_cells_and_the_plain_names_are_their_mean():
    stage = Stage.bundled("go1")
    means = evaluate(lambda seen: np.zeros((len(seen), 12)), stage, 2).means()
    assert tuple(means) == metric_names(stage)
    rewards = [means[f"{test}_reward"] for test in ("flat", "pushes", "rough")]
    assert len(set(rewards)) == 3
    assert means["reward"] == means["episode_return"] == pytest.approx(np.mean(rewards))
    assert (means["flat_action_rate"], means["flat_falls"]) == (0, 0)
    assert 0 < means["flat_energy"] < 0.001
    assert 0 < means["flat_linear_tracking"] < 700


def test_a_verdict_reads_paired_differences_in_each_metrics_own_direction():
    stage = Stage.bundled("go1", tests={"flat": {}})
    names = [name for name in metric_names(stage) if name.startswith("flat_")]
    luck = np.random.default_rng(0).normal(100, 50, 20)
    rival = Evaluation([dict.fromkeys(names, value) for value in luck], {})
    ours = Evaluation(
        [dict.fromkeys(names, value + 1) | {"flat_falls": value} for value in luck], {}
    )
    rows = cell_rows(stage, ours, rival)
    assert [row["verdict"] for row in rows] == [*["better"] * 3, *["worse"] * 2, "too close"]
    assert tally_cells(rows).startswith("3 better, 2 worse, 1 too close")
