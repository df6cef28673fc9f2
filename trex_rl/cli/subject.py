"""One policy under the options that `eval` and `view` share."""

import argparse
import sys
from collections.abc import Sequence
from dataclasses import replace

from trex_rl.cli.policy_source import policy_source
from trex_rl.config.overrides import Override, parse_override
from trex_rl.config.scopes import Scoped
from trex_rl.envs.stage import Stage
from trex_rl.errors import BadInputError
from trex_rl.evaluation.axes import in_test, only_tests, why_idle
from trex_rl.evaluation.endings import worst
from trex_rl.evaluation.episodes import Evaluation, evaluate
from trex_rl.evaluation.onnx_policy import OnnxPolicy
from trex_rl.evaluation.video import Scene
from trex_rl.runtime.ray_startup import local_cpus

MAX_THREADS = 8


class Subject:
    def __init__(
        self, source: str | None, overrides: Sequence[str], options: argparse.Namespace
    ) -> None:
        self.config, self.policy = policy_source(source, overrides, options.config_dir)
        self._overrides = [parse_override(text) for text in overrides]
        self.stage = self.config.stage
        if options.test:
            self.stage = only_tests(self.stage, [options.test])
        asked = any(override.key == "evaluation.episodes" for override in self._overrides)
        usual = None if asked else self.stage.scoring.episodes
        self.episodes: int = options.episodes or usual or self.config.evaluation.episodes
        self.threads = min(local_cpus(), MAX_THREADS)

    @property
    def tests(self) -> list[str | None]:
        return [*self.stage.tests] or [None]

    def evaluation(self, policy: bytes | None = None) -> Evaluation:
        """Of its own policy, or of another on the same episodes."""
        if not (policy := policy or self.policy):
            raise BadInputError("The worst episode is that of a policy. Name one, or --episode N.")
        act, seed = OnnxPolicy(policy), self.config.seed
        return evaluate(act, self.stage, self.episodes, seed, threads=self.threads)

    def scene(self, test: str | None) -> Scene:
        return Scene(in_test(self.stage, test), self.policy, seed=self.config.seed)

    def episode(self, number: int | str) -> tuple[str | None, Scene]:
        """Its test and its scene. A number counts in the first test."""
        test = self.tests[0]
        if isinstance(number, str):
            test, number, *_ = worst(self.evaluation().endings, self.stage)
        return test, replace(self.scene(test), episode=number)

    def idle_notes(self, tests: Sequence[str | None]) -> list[str]:
        """A sentence for each override that has no effect in one of these tests."""
        keys = ((each.key, stage_key(each, self.stage)) for each in self._overrides)
        return [
            f"{idle_note(name, test, why)}."
            for name, key in keys
            for test in tests
            if key and (why := why_idle(self.stage, test, key))
        ]

    def warn_if_idle(self, tests: Sequence[str | None]) -> None:
        for note in self.idle_notes(tests):
            print(f"Warning: {note}", file=sys.stderr)


def stage_key(override: Override, stage: Stage) -> tuple[str, ...]:
    """Its path below `stage`, which is empty if it sets something else."""
    if override.key == "stage":
        return ()
    try:
        path = Scoped.resolve(override, (), [stage.name]).path
    except BadInputError:  # A group of files, or scoped to an algorithm.
        return ()
    return path[1:] if path[0] == "stage" else ()


def idle_note(key: str, test: str | None, why: str) -> str:
    return f"{key} has no effect in {f'the test {test}' if test else 'this stage'}, which {why}"
