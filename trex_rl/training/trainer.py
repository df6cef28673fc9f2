"""Samples, learns, saves and resumes, without Ray. Sweeps and the RLlib classes run on this."""

import math
import time
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from types import MethodType
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import ArrayLike

from trex_rl.agents.agent import Agent, Progress
from trex_rl.agents.build import build_agent
from trex_rl.agents.distillation import distil
from trex_rl.agents.rollout import Rollout
from trex_rl.agents.threads import torch_threads
from trex_rl.config.schema import Config
from trex_rl.deploy.bundle import deploy_files
from trex_rl.envs.streams import Purpose, generator
from trex_rl.errors import BadInputError
from trex_rl.evaluation.episodes import Evaluation, evaluate
from trex_rl.evaluation.onnx_policy import OnnxPolicy
from trex_rl.files.store import Store
from trex_rl.runtime.user_code import is_reference
from trex_rl.training.checkpoints import CURRICULUM, Checkpoint, checkpoint_file, read_checkpoint
from trex_rl.training.configs import (
    config_files,
    is_function_stage,
    read_trial_config,
    spaces_file,
    stored_config,
    training_config,
)
from trex_rl.training.exports import check_export, exported
from trex_rl.training.iteration import Iteration, check_learnt, check_sampled, metrics_row, summed
from trex_rl.training.memory import check_memory
from trex_rl.training.policies import POLICY, trial_folder
from trex_rl.training.rollout_worker import RemoteWorkers, RolloutWorker, Sample, policy_for
from trex_rl.training.saves import write_save
from trex_rl.training.warm_start import check_inherits, read_start, start_joints

Arrays = Mapping[str, np.ndarray | torch.Tensor]
DISTILLED_STEPS = 50_000
SEEN_ROWS = 64


class _OnClassOrInstance:
    """A method that gets the instance if it is called on one, and else the class."""

    def __init__(self, method: Callable[..., "Trainer"]) -> None:
        self._method = method

    def __get__(self, instance: Any, owner: type) -> Callable[..., "Trainer"]:
        return MethodType(self._method, owner if instance is None else instance)


class Trainer:
    """One training, set up by the overrides that `trex-rl train` takes.

    `env` is a function that makes a Gymnasium environment, in place of a stage. A ready `config`
    stands for all the other arguments, and leaves any warm start to the caller.
    """

    def __init__(
        self,
        *overrides: str,
        env: Callable[[], Any] | None = None,
        config_dirs: Sequence[str | Path] = (),
        config: Config | None = None,
    ) -> None:
        self.config = config or training_config(overrides, env, config_dirs)
        if config is None and self.config.extend_to:
            raise BadInputError("extend_to is for sweeps. Here, call learn(timesteps) again.")
        if config is None and self.config.init_from and (stage := self.config.stage).model_file:
            names = stage.env_spec().joints, start_joints(self.config), self.config.init_from
            self.config = self.config.with_stage(stage.matched_to(*names))
        settings, resources = self.config.algorithm, self.config.resources
        self.env_spec = self.config.stage.env_spec(settings.privileged_observations)
        check_memory(self.config, self.env_spec)
        if period := getattr(self.config.stage.task_settings(True), "control_period", None):
            settings = settings.for_step_size(period / self.env_spec.own_period)
        self.timesteps, self.seconds = 0, 0.0
        self.seconds_aside = 0.0
        """Spent between iterations, on checkpoints and videos. A time limit counts them too."""
        self.worker = RolloutWorker(self.config, resources.cpus)
        self.remote_workers: RemoteWorkers | None = None
        """They sample in place of `worker`."""
        self._iteration_seconds = 0.0
        self._exported: OnnxPolicy | None = None
        self._seen: np.ndarray | None = None
        self._curriculum: np.ndarray | None = None
        self._seed_learner()
        with self._own_torch():
            policy = policy_for(settings, self.env_spec).to(_device(resources.gpus))
            self.agent: Agent = build_agent(settings, policy, self.env_spec.symmetry)
        if self.agent.device.type == "cpu":
            self.worker.policy = policy
        if config is None and self.config.init_from:
            tensors, shape = read_start(self.config)
            check_inherits(self.config, self.env_spec, shape, f"init_from={self.config.init_from}")
            self.inherit(tensors)
        if is_reference(self.config.stage.task):
            self.export()  # If it cannot be exported, say so before the budget is spent.

    @property
    def progress(self) -> float:
        """The fraction of the budget that is used: of steps, or of time if that runs out first."""
        # Room for one more iteration, and for writing the policy.
        ahead = self.seconds + self.seconds_aside + 2 * self._iteration_seconds
        limit = self.config.time_limit or math.inf
        return min(1, max(self.timesteps / self.config.timesteps, ahead / limit))

    def learn(
        self, timesteps: int | None = None, callback: Callable[[dict[str, Any]], Any] | None = None
    ) -> Self:
        """Trains for this many more steps, in whole rollouts, or else for the rest of the budget.

        `callback` gets each iteration's metrics, and stops the training by returning False.
        """
        end = math.inf if timesteps is None else self.timesteps + timesteps
        rollout = self.config.algorithm.num_envs * self.config.algorithm.rollout_length
        overdrawn = timesteps is not None and end > self.config.timesteps + rollout
        if overdrawn:
            warnings.warn(
                f"This goes past the budget of {self.config.timesteps:,} steps, where the learning "
                "rate has run down. Set timesteps=N to plan for a longer training.",
                stacklevel=2,
            )
        while self.timesteps < end and (overdrawn or self.progress < 1):
            iteration = self.iterate()
            if callback and callback(metrics_row([iteration])) is False:
                break
        return self

    def iterate(self) -> Iteration:
        """Samples one rollout and learns from it."""
        started, self._exported = time.perf_counter(), None
        with self._own_torch():
            rollouts, sums = zip(*self._sample(), strict=True)
            rollout, progress = Rollout.join(rollouts), self._position()
            check_sampled(rollout, self.timesteps)
            self._keep_for_later(rollout)
            self.timesteps += rollout.rewards.size
            learnt = self.agent.learn(rollout, progress._replace(timesteps=self.timesteps))
        check_learnt(learnt, self.timesteps)
        self._iteration_seconds = time.perf_counter() - started
        self.seconds += self._iteration_seconds
        return Iteration(self.timesteps, self.seconds, dict(summed(sums)), learnt, rollout.episodes)

    def predict(self, observations: ArrayLike) -> np.ndarray:
        """The action without exploration, for one observation or for a row each."""
        return self.policy(observations)

    @property
    def policy(self) -> OnnxPolicy:
        """As it would be exported now."""
        self._exported = self._exported or self._in_onnx()
        return self._exported

    def evaluate(self, episodes: int | None = None) -> dict[str, float | None]:
        """The means that `eval.json` holds."""
        return self.evaluation(episodes or self.config.evaluation.episodes).means()

    def evaluation(self, episodes: int, purpose: Purpose = Purpose.EVALUATION) -> Evaluation:
        config, policy = self.config, self._in_onnx()
        return evaluate(policy, config.stage, episodes, config.seed, purpose, config.resources.cpus)

    def export(self, **metadata: str) -> bytes:
        """The policy as an ONNX file, which has been run and compared with it."""
        policy, config, spec = self.agent.policy, self.config, self.env_spec
        content = exported(policy, config, spec, **metadata)
        check_export(content, policy, config, spec, self._seen)
        return content

    def save(self, folder: str | Path) -> None:
        """Writes what a trial's folder holds, which `load`, `trex-rl eval` and `init_from` take."""
        policy, stage = self.export(), self.config.stage
        name, checkpoint = checkpoint_file(self.checkpoint())
        files = {**config_files(self.config), name: checkpoint, POLICY: policy}
        files |= spaces_file(self.env_spec) if stage.env_function else {}
        write_save(Store(folder), files | deploy_files(stage, policy))

    @_OnClassOrInstance
    def load(
        self: "Trainer | type[Trainer]", folder: str | Path, env: Callable[[], Any] | None = None
    ) -> "Trainer":
        """From `save`, or a trial of a sweep. One made with `env` needs it again to go on.

        Called on a trainer, that trainer becomes the saved one.
        """
        store = trial_folder(str(folder))
        checkpoint = store and read_checkpoint(store)
        if not (store and checkpoint):
            raise BadInputError(f"{folder} holds no whole checkpoint.")
        if isinstance(self, Trainer) and is_function_stage(read_trial_config(store)["stage"]):
            env = env or self.config.stage.env_function
        kind = self if isinstance(self, type) else type(self)
        loaded = kind(config=stored_config(store, env))
        loaded.resume(checkpoint.tensors, checkpoint.timesteps, checkpoint.seconds)
        if isinstance(self, type):
            return loaded
        self.close()
        vars(self).update(vars(loaded))
        return self

    def checkpoint(self, complete: bool = False) -> Checkpoint:
        """One that is `complete` leaves out the replay buffer."""
        snapshot = self.agent.snapshot(with_replay=not complete)
        tensors = {name: tensor.detach().cpu().numpy() for name, tensor in snapshot.items()}
        if self._curriculum is not None:
            tensors[CURRICULUM] = self._curriculum
        return Checkpoint(tensors, self.timesteps, self.seconds, complete)

    def resume(self, tensors: Arrays, timesteps: int, seconds: float) -> None:
        self.agent.resume(_as_torch(tensors))
        self.timesteps, self.seconds, self._exported = timesteps, seconds, None
        if CURRICULUM in tensors:
            self._curriculum = np.asarray(tensors[CURRICULUM])
            self.worker.close()  # The task that it makes next starts from those rows.
        self._seed_learner()

    def inherit(self, tensors: Arrays) -> None:
        """A warm start from a parent's checkpoint."""
        parent = _as_torch(tensors)
        if self.agent.is_lopsided(parent):
            parent = self._made_symmetric(parent)
        self.agent.inherit(parent)
        self._exported = None

    def close(self) -> None:
        """Frees the environments and the replay buffer. The policy stays."""
        self.worker.close()
        if self.remote_workers:
            self.remote_workers.close()
        self.agent.release()

    def _in_onnx(self) -> OnnxPolicy:
        return OnnxPolicy(exported(self.agent.policy, self.config, self.env_spec))

    def _position(self) -> Progress:
        config = self.config
        return Progress(self.progress, self.timesteps, config.timesteps, bool(config.extend_to))

    def _made_symmetric(self, parent: dict[str, torch.Tensor]) -> dict[str, torch.Tensor]:
        """A symmetric actor that acts as the parent does in the states that the parent visits."""
        settings, symmetry = self.config.algorithm, self.agent.symmetry
        assert symmetry
        with self._own_torch(), closing(RolloutWorker(self.config, 1)) as worker:
            worker.policy = teacher = policy_for(settings, self.env_spec)
            build_agent(settings, teacher).inherit(parent)
            length = math.ceil(DISTILLED_STEPS / settings.num_envs)
            seen = worker.sample(length=length, timesteps=0)[0].observations
            student = policy_for(settings, self.env_spec)
            student.tie(symmetry)
            distil(teacher, student, torch.from_numpy(seen).flatten(0, 1), symmetry)
        return student.state_dict(prefix="policy.")

    def _sample(self) -> list[Sample]:
        settings = self.config.algorithm
        left = math.ceil((self.config.timesteps - self.timesteps) / settings.num_envs)
        request: dict[str, Any] = {
            "length": min(settings.rollout_length, left) if left > 0 else settings.rollout_length,
            "timesteps": self.timesteps,
            "progress": self._position().scheduled,
            "curriculum": self._curriculum,
        }
        if self.remote_workers or self.worker.policy is not self.agent.policy:
            weights = self.agent.policy.state_dict()
            request["weights"] = {key: value.cpu().numpy() for key, value in weights.items()}
        if self.remote_workers:
            return self.remote_workers.sample(**request)
        return [self.worker.sample(**request)]

    def _keep_for_later(self, rollout: Rollout) -> None:
        """What exports and checkpoints need of the workers, which may be gone by then."""
        self._seen = rollout.observations[-1, :SEEN_ROWS, : self.env_spec.policy_inputs].copy()
        rows = rollout.curriculum.T
        if rows.size and len(rows) == self.config.algorithm.num_envs:  # Or a worker is missing.
            self._curriculum = np.ascontiguousarray(rows)

    def _seed_learner(self) -> None:
        seed = int(generator(self.config.seed, Purpose.LEARNING, self.timesteps).integers(2**63))
        self._random_state = torch.Generator().manual_seed(seed).get_state()
        if self.config.resources.gpus:
            torch.cuda.manual_seed_all(seed)

    @contextmanager
    def _own_torch(self) -> Iterator[None]:
        """Torch's settings are global, and the process may hold other trainers and user code."""
        with torch_threads(self.config.resources.cpus), torch.random.fork_rng(devices=()):
            torch.set_rng_state(self._random_state)
            torch.set_flush_denormal(True)  # Adam's moments decay into denormals, which are slow.
            try:
                yield
            finally:
                torch.set_flush_denormal(False)
                self._random_state = torch.get_rng_state()


def _device(gpus: float) -> torch.device:
    if gpus and not torch.cuda.is_available():
        raise BadInputError(
            f"resources.gpus={gpus:g}, but torch {torch.__version__} finds no CUDA device."
        )
    return torch.device("cuda", 0) if gpus else torch.device("cpu")


def _as_torch(arrays: Arrays) -> dict[str, torch.Tensor]:
    return {
        name: torch.tensor(array) if isinstance(array, np.ndarray) else array
        for name, array in arrays.items()
    }
