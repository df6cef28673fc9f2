import os
import shutil
import tempfile

# Before anything loads Ray or W&B: no test may use the user's cluster, keys or home.
for _name in list(os.environ):
    if _name.startswith(("RAY_", "WANDB_", "AWS_")):
        del os.environ[_name]
_HOME = tempfile.mkdtemp(prefix="trex-home-")
# Pytest's processes inherit this one, so that each model is compiled once in a run.
_CACHE = os.environ.setdefault("TREX_RL_TEST_CACHE", os.path.join(_HOME, "cache"))
os.environ.update(
    HOME=_HOME,
    XDG_CACHE_HOME=_CACHE,
    NETRC=os.devnull,
    OMP_NUM_THREADS="1",
    AWS_EC2_METADATA_DISABLED="true",
    RAY_worker_niceness="0",  # Ray's default would starve the workers while other tests run.
)

import pytest  # noqa: E402
from helpers import run  # noqa: E402
from hypothesis import settings  # noqa: E402
from s3 import KEYS, FlakyS3  # noqa: E402
from wandb_server import WandbServer  # noqa: E402

from trex_rl.cli.main import main  # noqa: E402
from trex_rl.runtime.ray_startup import keep_ray_local  # noqa: E402

keep_ray_local()
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_unconfigure():
    shutil.rmtree(_HOME, ignore_errors=True)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share a costly fixture run in one process."""
    for item in items:
        shared = [
            name for name in ("smoke", "two_nodes", "embedded_ray") if name in item.fixturenames
        ]
        if shared:
            item.add_marker(pytest.mark.xdist_group(shared[0]))


@pytest.fixture(scope="session")
def smoke(tmp_path_factory):
    """The output of the smoke sweep, and what it printed. Tests must not change it."""
    output = tmp_path_factory.mktemp("sweeps") / "smoke test é"
    return output, run("sweep", "sweep=smoke", f"output={output}")


@pytest.fixture
def cli(capfd, tmp_path, monkeypatch):
    """Commands that start no Ray, in this process."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments, expect=0):
        capfd.readouterr()
        status = main([str(argument) for argument in arguments])
        printed = capfd.readouterr()
        assert status == expect, printed
        return printed

    return call


@pytest.fixture
def wandb_server():
    server = WandbServer()
    yield server
    server.stop()


@pytest.fixture
def s3(monkeypatch):
    """An empty bucket at `s3.uri`."""
    from moto.s3.models import s3_backends
    from moto.server import ThreadedMotoServer

    for name, value in KEYS.items():
        monkeypatch.setenv(name, value)
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    proxy = FlakyS3(server.get_host_and_port()[1])
    proxy.make_bucket()
    yield proxy
    proxy.stop()
    server.stop()
    s3_backends.reset()
