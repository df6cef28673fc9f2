"""A real S3 server on loopback, SeaweedFS's `weed`, behind the tests' proxy for faults."""

import importlib
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

PORT = 8333


@contextmanager
def s3_server(fail_one_in: int = 0) -> Iterator[Any]:
    """Gives the proxy, with the bucket's `uri` and a list of `requests`."""
    if not shutil.which("weed"):
        sys.exit("This needs SeaweedFS: micromamba install -c conda-forge seaweedfs")
    support = importlib.import_module("tests.support.s3")
    options = ["-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false", "-volume.max=100"]
    options += ["-master.volumeSizeLimitMB=1000", "-s3", f"-s3.port={PORT}"]
    with tempfile.TemporaryDirectory() as folder:
        server = subprocess.Popen(
            ["weed", "server", f"-dir={folder}", *options],
            cwd=folder,
            # It can spin after its clients are killed, and would then take every core.
            env={"PATH": os.environ["PATH"], "HOME": folder, "GOMAXPROCS": "1", **support.KEYS},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        proxy = support.FlakyS3(PORT)
        try:
            deadline = time.monotonic() + 90
            while not _has_bucket(proxy):
                if server.poll() is not None or time.monotonic() > deadline:
                    sys.exit("SeaweedFS did not start.")
                time.sleep(0.5)
            os.environ.update(support.KEYS)
            if fail_one_in:
                proxy.fault = support.one_in(fail_one_in)
            yield proxy
        finally:
            proxy.stop()
            server.kill()
            server.wait()


def _has_bucket(proxy: Any) -> bool:
    with suppress(OSError):
        proxy.make_bucket()
        return True
    return False
