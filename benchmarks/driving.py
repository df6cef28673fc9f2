"""Runs the command as a user does, and watches its processes."""

import subprocess
import sys
from contextlib import suppress
from typing import Any

import psutil


def start(*arguments: object) -> "subprocess.Popen[Any]":
    command = [sys.executable, "-m", "trex_rl", *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, start_new_session=True)


def family(process: "subprocess.Popen[Any]", title: str = "") -> list[psutil.Process]:
    """The processes below it whose titles start so."""
    found = []
    with suppress(psutil.NoSuchProcess):
        for child in psutil.Process(process.pid).children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                if " ".join(child.cmdline()).startswith(title):
                    found.append(child)
    return found
