"""The seconds from the command to the first training step, here and in another checkout."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import suppress
from pathlib import Path

import psutil

from benchmarks.driving import family
from trex_rl.files.paths import PACKAGE
from trex_rl.runtime.processes import end_processes


def first_step(checkout: Path, overrides: list[str]) -> tuple[float, Counter[str]]:
    """On the clock, and of CPU time by process. A trial's last act before it is an empty curve."""
    with tempfile.TemporaryDirectory(dir="/tmp") as folder:
        started = time.perf_counter()
        driver = subprocess.Popen(
            [sys.executable, "-m", "trex_rl", "sweep", *overrides, f"output={folder}/out"],
            cwd=checkout,
            env={**os.environ, "PYTHONPATH": str(checkout), "RAY_TMPDIR": folder},
            stdout=subprocess.DEVNULL,
        )
        while not any(Path(folder).glob("out/trials/*/metrics.jsonl")):
            assert driver.poll() is None
            time.sleep(0.02)
        wall, cpu = time.perf_counter() - started, Counter[str]()
        processes = [psutil.Process(driver.pid), *family(driver)]
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                words = [word for word in process.cmdline()[:3] if not word.startswith("-")]
                name = words[-1] if "python" in "".join(words[:1]) else process.name()
                cpu[Path(name).name] += round(1000 * sum(process.cpu_times()[:2]))
        end_processes(processes)
        psutil.wait_procs(processes, 5)
    return wall, cpu


def main(checkouts: list[Path], repeats: int, overrides: list[str]) -> None:
    runs = defaultdict(list)
    for _ in range(repeats):  # In turns, so that a busy spell hits all alike.
        for checkout in checkouts:
            runs[checkout].append(first_step(checkout, overrides))
    for checkout, found in runs.items():
        walls, cpus = zip(*found, strict=True)
        cpu = statistics.median(each.total() for each in cpus) / 1000
        each = ", ".join(f"{wall:.1f}" for wall in walls)
        print(f"{checkout}: {statistics.median(walls):.1f} s ({each}), and {cpu:.1f} s of CPU")
        print("   ", ", ".join(f"{name} {ms / 1000:.1f}" for name, ms in cpus[-1].most_common()))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("overrides", nargs="*")
    parser.add_argument("--against", type=Path, help="another checkout to compare with")
    parser.add_argument("--repeats", type=int, default=5)
    chosen = parser.parse_args()
    main([PACKAGE.parent, *filter(None, [chosen.against])], chosen.repeats, chosen.overrides)
