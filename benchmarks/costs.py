"""What the trials of a finished sweep spent besides training, and whether their memory grew."""

import argparse

import numpy as np

from trex_rl.experiment.storage.records import read_metrics
from trex_rl.experiment.storage.results import load_results
from trex_rl.files.store import Store
from trex_rl.report.wording import duration


def main(output: str) -> None:
    """Right only for trials that ran in one go."""
    for result in load_results(Store(output)):
        state, rows = result.state, read_metrics(result.folder)
        if result.status != "done" or not state.began_at:
            continue
        wall = state.seen_at - state.began_at
        fifths = np.array_split([row["memory_mb"] for row in rows], min(5, len(rows)))
        print(
            f"{result.record.id}: {duration(wall)}, {1 - state.seconds / wall:.1%} not training;",
            "peak MB in each fifth:",
            *(part.max() for part in fifths),
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output")
    main(parser.parse_args().output)
