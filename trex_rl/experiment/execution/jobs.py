"""Hands a sweep to a cluster through Ray Jobs, so that the laptop may close.

The command's arguments travel with the files and variables that it uses, and the cluster plans the
sweep again from them. Nothing is pickled, so the two machines need not have the same Python. All of
it goes into the job's folder: Ray lists and logs a job's entry point, metadata and environment.
"""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import chdir
from pathlib import Path

from pydantic import BaseModel

from trex_rl.config.overrides import parse_override, spell
from trex_rl.config.schema import Config
from trex_rl.envs.stage import Stage
from trex_rl.envs.task import EnvSpec
from trex_rl.errors import BadInputError
from trex_rl.experiment.execution.job_needs import files_opened, read_variables_from
from trex_rl.experiment.execution.shipping import check_outlasts_a_job, copy_code, node_variables
from trex_rl.experiment.execution.sweep import Sweep
from trex_rl.experiment.planning.inputs import Inputs
from trex_rl.experiment.planning.plan import Planner
from trex_rl.experiment.tracking.wandb_client import chosen_mode
from trex_rl.files.paths import CONF, PACKAGE, SWEEPS
from trex_rl.runtime.user_code import is_own
from trex_rl.runtime.user_data import copy_data

PLAN = "job.json"
FILES = "job-files"
"""Holds the user's config files under their whole paths, beside the packed inputs."""


class Job(BaseModel):
    arguments: list[str]
    sweep: str | None
    config_dirs: list[Path]
    folder: Path
    """Where the command was typed."""
    variables: dict[str, str]
    """Those of the environment that a trial's config was made from."""
    models: dict[str, str]
    starts: dict[str, str]
    """The packed files, by what the configs call them."""
    budgets: dict[str, int]
    start_joints: dict[str, tuple[str, ...]]
    """What was read from the originals of those files."""
    trials: list[str]


def submit(sweep: Sweep, address: str) -> str:
    """The job's id."""
    check_outlasts_a_job(sweep.config.output)
    from ray.job_submission import JobSubmissionClient

    with tempfile.TemporaryDirectory() as folder:
        pack(sweep, Path(folder))
        variables = node_variables() | {"RAY_JOB_STOP_WAIT_TIME_S": "15"}
        try:
            return JobSubmissionClient(address).submit_job(
                entrypoint=f"exec python -m trex_rl.cli.job {PLAN}",
                runtime_env={"working_dir": folder, "env_vars": variables},
            )
        except Exception as error:  # The client wraps each kind of refusal differently.
            raise BadInputError(f"The cluster at {address} did not take the job: {error}") from None


def pack(sweep: Sweep, folder: Path) -> None:
    planner, root = sweep.planner, folder / FILES
    copy_code(folder, planner.inputs.modules)
    copy_data(planner.inputs.data, folder)
    files, variables = _needs(planner)
    for file in files:
        _copy(file, _copy_of(file, root))
        if file.parent == SWEEPS:
            _copy(file, folder / PACKAGE.name / SWEEPS.name / file.name)
    for file in _scope_files(planner, files):
        _copy_of(file, root).parent.mkdir(parents=True, exist_ok=True)
        _copy_of(file, root).touch()
    trials = planner.known_trials()
    models = {each.config.stage.files: each.model for each in trials if each.model}
    starts = {_start_key(each.config): each.start for each in trials if each.start}
    root.mkdir(exist_ok=True)
    for name in (*models.values(), *starts.values()):
        (root / Path(name).name).write_bytes(planner.inputs.files[name])
    arguments = [text for text in planner.arguments if parse_override(text).key != "sweep"]
    arguments.append(f"output={spell(sweep.store.location)}")
    if (mode := chosen_mode(sweep.config.wandb)) != "auto":
        arguments.append(f"wandb.mode={mode}")
    named = _sweep_name(planner)
    job = Job(
        arguments=arguments,
        sweep=str(_sweep_file(planner) or named) or None,
        config_dirs=planner.config_dirs,
        folder=Path.cwd(),
        variables=variables,
        models=models,
        starts=starts,
        budgets=planner.budgets,
        start_joints=planner.inputs.start_joints,
        trials=[trial.record.id for trial in sweep.trials],
    )
    (folder / PLAN).write_text(job.model_dump_json(indent=1), encoding="utf-8")


def unpack(plan: Path) -> Sweep:
    job, root = Job.model_validate_json(plan.read_bytes()), plan.resolve().with_name(FILES)
    read_variables_from(job.variables.get)  # For good: a search makes configs as it goes.
    named = job.sweep
    if named and os.path.isabs(named):
        named = str(_copy_of(Path(named), root))
    here = _copy_of(job.folder, root)
    config_dirs = [_copy_of(folder, root) for folder in job.config_dirs]
    for folder in (here, *config_dirs):  # An empty folder may not have travelled.
        folder.mkdir(parents=True, exist_ok=True)
    with chdir(here):
        planner = Planner(job.arguments, config_dirs, named)
    planner.inputs, planner.config_dirs = _PackedInputs(job, root), job.config_dirs
    planner.budgets = job.budgets
    sweep = Sweep(planner)
    if [trial.record.id for trial in sweep.trials] != job.trials:
        raise BadInputError(
            "The cluster plans other trials from this command than your machine did. Install the "
            "same versions on both, with pip install -c constraints.txt."
        )
    return sweep


class _PackedInputs(Inputs):
    """Has the bodies and starting policies as the user's machine packed and checked them."""

    def __init__(self, job: Job, root: Path) -> None:
        super().__init__()
        self._job, self.start_joints = job, job.start_joints
        for name in (*job.models.values(), *job.starts.values()):
            self.files[name] = (root / Path(name).name).read_bytes()

    def model(self, stage: Stage) -> str | None:
        return self._job.models.get(stage.files)

    def start(self, config: Config) -> str | None:
        return self._job.starts.get(_start_key(config))

    def env_spec(self, stage: Stage) -> EnvSpec:
        return super().env_spec(stage.with_archive(self.files.get(self.model(stage) or "")))

    def agent(self, config: Config) -> None:
        """The user's machine has tried it."""


def _start_key(config: Config) -> str:
    """`pretrained` stands for another policy in each stage."""
    return f"{config.init_from} in {config.stage.name}"


def _copy_of(path: Path, root: Path) -> Path:
    return root.joinpath(*Path(os.path.abspath(path)).parts[1:])


def _sweep_name(planner: Planner) -> str:
    typed = [each.value for each in map(parse_override, planner.arguments) if each.key == "sweep"]
    return str([planner.sweep, *typed][-1] or "")


def _sweep_file(planner: Planner) -> Path | None:
    """If the sweep is named by its path."""
    file = Path(os.path.abspath(os.path.expanduser(_sweep_name(planner))))
    return file if file.is_file() else None


def _copy(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, target)


def _needs(planner: Planner) -> tuple[set[Path], dict[str, str]]:
    """The config files and the variables that the command uses."""
    variables: dict[str, str] = {}

    def look_up(name: str) -> str | None:
        if name in os.environ:
            variables[name] = os.environ[name]
        return variables.get(name)

    read_variables_from(look_up)
    with files_opened() as opened:
        again = Planner(planner.arguments, planner.config_dirs, planner.sweep)
    again.inputs = planner.inputs  # It has checked the bodies and environments already.
    Sweep(again)
    read_variables_from(os.environ.get)
    # The others come with the code, or with Hydra.
    files = {
        file
        for file in opened
        if file.suffix in (".yaml", ".yml")
        and (file.parent == SWEEPS or (is_own(file) and not file.is_relative_to(CONF)))
    }
    return files | set(filter(None, [*planner.files, _sweep_file(planner)])), variables


def _scope_files(planner: Planner, used: Iterable[Path]) -> Iterator[Path]:
    """A file may hold `mine.lr` though the command leaves `mine` out. Then only its name counts."""
    text = "".join(file.read_text(encoding="utf-8", errors="replace") for file in used)
    for folder in planner.config_dirs:
        for file in (*folder.glob("algorithm/*.yaml"), *folder.glob("stage/*.yaml")):
            if file.stem in text:
                yield file
