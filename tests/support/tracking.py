"""What the tests of TensorBoard and W&B share."""

import shutil

import numpy as np
from helpers import ROOT
from tensorboard.backend.event_processing.plugin_event_multiplexer import EventMultiplexer

from trex_rl.experiment.storage.records import read_metrics
from trex_rl.experiment.storage.results import load_results
from trex_rl.experiment.tracking.tracker import Tracker
from trex_rl.files.store import Store


def stored_sweep(output):
    """A finished PPO trial and an unfinished SAC trial."""
    return shutil.copytree(ROOT / "tests" / "released" / "format-1", output)


def track(output, settings):
    """As the driver does. Returns the tracker and its warnings."""
    warnings = []
    tracker = Tracker(Store(output), settings, warnings.append)
    for result in load_results(Store(output)):
        tracker.update(result)
    tracker.close(lambda: False)
    return tracker, warnings


def curves(logdir, reader=None):
    """What TensorBoard's own reader finds, by trial. One that is given reads on."""
    reader = reader or EventMultiplexer(tensor_size_guidance={"scalars": 0})
    reader.AddRunsFromDirectory(str(logdir)).Reload()
    found = {}
    for run, names in reader.Runs().items():
        _, stage, setting, seed = run.split("/")
        algorithm, *_, digest = setting.split(",")
        events = {name: reader.Tensors(run, name) for name in names["tensors"]}
        key = f"{algorithm}-{stage}-{seed}-{digest}"
        assert key not in found
        found[key] = {
            name: [(point.step, point.tensor_proto.float_val[0]) for point in points]
            for name, points in events.items()
            if points and not name.startswith(f"{stage}/")
        }
    return found


def expected_curves(output):
    found = {}
    for result in load_results(Store(output)):
        final = {f"eval/{name}": value for name, value in result.metrics.items()}
        found[result.record.id] = points = {}
        for row in [*read_metrics(result.folder), {"timesteps": result.state.timesteps, **final}]:
            for name, value in row.items():
                if name not in ("timesteps", "video") and value is not None:
                    points.setdefault(name, []).append((row["timesteps"], float(np.float32(value))))
    return found


def uploaded(output, s3):
    store = Store(s3.uri)
    for file in output.rglob("*"):
        if file.is_file() and file.suffix != ".safetensors":
            store.write(file.relative_to(output).as_posix(), file.read_bytes())
    return store
