"""Runs a sweep's real trials one after another in this process, which saves starting Ray."""

from helpers import SMALL

from trex_rl.experiment.execution.sweep import Sweep
from trex_rl.experiment.execution.trial_run import TrialRun
from trex_rl.experiment.planning.plan import Planner
from trex_rl.experiment.planning.schedule import Schedule
from trex_rl.experiment.planning.stored import StoredPlanner
from trex_rl.experiment.search.draws import Search
from trex_rl.experiment.storage.ownership import hand_over
from trex_rl.files.store import Store
from trex_rl.training.trainer import Trainer

TINY = [*SMALL, "timesteps=256", "evaluation.episodes=2", "evaluation.during=0", "gates=report"]


class Ran:
    """`steps` counts those trained by this command. It is killed once `stop(state)` is true."""

    def __init__(self, output, *overrides, stop=lambda state: False):
        arguments = [*TINY, "video.enabled=false", *overrides, f"output={output}"]
        self._run(Sweep(Planner(arguments)), stop)

    def _run(self, plan, stop):
        for name, content in plan.inputs.files.items():
            plan.store.write(name, content)
        self.schedule, self.steps = Schedule(plan), 0
        search = plan.space and Search(plan.space, self.schedule)
        while True:
            if search:
                search.advance()
            self.schedule.manifest.write(plan.store)
            attempt = self.schedule.next_attempt()
            if attempt is None or self._killed(attempt, stop):
                break
            self.schedule.ended(attempt.id)
        if attempt is None:
            self.schedule.end()
        self.results = list(self.schedule.results.values())

    def _killed(self, attempt, stop):
        run = TrialRun(attempt)

        def counted():
            iteration = Trainer.iterate(run.trainer)
            self.steps += iteration.sums["steps"]
            return iteration

        run.trainer.iterate = counted
        # Held, since closing it would save as a kill does not.
        self._slices = run.slices()
        killed = any(map(stop, self._slices))
        if killed:
            hand_over(run.output / attempt.path, "")
        run.close()
        return killed


class Resumed(Ran):
    def __init__(self, output, *overrides, stop=lambda state: False):
        self.planner = StoredPlanner(Store(output), overrides)
        self._run(self.planner.plan(), stop)
