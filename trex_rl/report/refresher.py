"""Keeps the views of a running sweep current."""

import logging
import time
from collections.abc import Sequence
from contextlib import AbstractContextManager

from trex_rl.errors import BadInputError
from trex_rl.files.store import Store
from trex_rl.runtime.processes import repeating

REFRESH_SECONDS = 20
IDLE_RATIO = 30
"""Refreshing pauses this many times as long as it worked, whatever the sweep's size."""


def kept_current(store: Store, command: Sequence[str] = ()) -> AbstractContextManager[None]:
    def refresh() -> float:
        from trex_rl.report.publish import publish  # SciPy would hold up the first trial.

        started = time.thread_time()
        try:
            publish(store, command)
        except (OSError, BadInputError):  # A full disk, say, which the driver itself reports.
            pass
        except Exception:  # A view must not stop the training; the last one is not excused.
            logging.getLogger(__name__).exception("Could not refresh the report")
        return IDLE_RATIO * (time.thread_time() - started)

    return repeating(refresh, REFRESH_SECONDS)
