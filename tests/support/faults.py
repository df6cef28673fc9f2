"""Watches a sweep of two toy SAC trials, a short one and a long one, through injected faults."""

from itertools import pairwise

from helpers import SMALL, TOY, lines, rows, states, wait_for

from trex_rl.files.store import Store
from trex_rl.training.checkpoints import read_checkpoint

INTERVAL = 0.5


class Watched:
    def __init__(self, output, budget, *overrides):
        self.output, self.budget = output, budget
        self.visits = output.parent / "visits"
        self.visits.mkdir()
        self.command = [
            "sweep",
            *TOY,
            *SMALL,
            "algorithm=sac",
            "seed=0",
            f"timesteps=64,{budget}",
            f"output={output}",
            f"checkpoint_every={INTERVAL}",
            "algorithm.min_updates=0",
            "algorithm.updates_per_step=0.02",
            "algorithm.learning_starts=64",
            "+stage.env_kwargs.pause=0.002",
            "evaluation.episodes=2",
            f"+stage.env_kwargs.visits={self.visits}",
            *overrides,
        ]
        self._kept, self._finished = [], None

    def long(self):
        found = [item for item in states(self.output).items() if item[1]["timesteps"] > 64]
        return found[0] if found else (None, {"saved_timesteps": 0})

    def progress(self, process):
        """Waits for the short trial to be done, and the long one to save beyond where it is."""
        folder = self.long()[0]
        saved = read_checkpoint(Store(folder)).timesteps if folder else 0
        wait_for(lambda: self.long()[1]["saved_timesteps"] > saved + 300 and self._done(), process)
        self._finished = self._finished or self._done()

    def sampling_pid(self):
        return int(max(self.visits.iterdir(), key=lambda file: file.stat().st_mtime_ns).name)

    def note_loss(self):
        """Just after a fault: at most an interval is unsaved, and what is saved must stay."""
        folder, state = self.long()
        checkpoint, logged = read_checkpoint(Store(folder)), lines(folder)
        assert state["saved_timesteps"] <= checkpoint.timesteps
        assert logged[-1]["seconds"] - checkpoint.seconds <= 2 * INTERVAL + max(
            later["seconds"] - earlier["seconds"] for earlier, later in pairwise(logged)
        )
        assert len(checkpoint.tensors["replay/rows"]) == checkpoint.timesteps
        self._kept.append([line for line in logged if line["timesteps"] <= checkpoint.timesteps])

    def check_end(self):
        assert [(row["status"], int(row["timesteps"])) for row in rows(self.output)] == [
            ("done", 64),
            ("done", self.budget),
        ]
        assert self._finished[0] in self._done()
        folder = self.long()[0]
        logged = lines(folder)
        steps = [line["timesteps"] for line in logged]
        assert steps == sorted(set(steps))
        assert steps[-1] == self.budget
        for kept in self._kept:  # Their times would differ if they had been trained again.
            assert logged[: len(kept)] == kept
        rates = [line["learner/lr"] for line in logged]
        assert rates == sorted(rates, reverse=True)
        assert logged[-1]["learner/replay_rows"] == self.budget
        assert not list(folder.glob(".*.partial"))

    def _done(self):
        done = [
            folder for folder, state in states(self.output).items() if state["status"] == "done"
        ]
        return [(folder, (folder / "policy.onnx").stat().st_mtime_ns) for folder in done]
