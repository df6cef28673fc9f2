"""A toy that hangs, crashes, exits or leaks: `stage.env_id=misbehaving:Toy-v0`."""

import ctypes
import re
import sys
import time

import gymnasium
from toys import Reach

LEAKED = []


class Toy(Reach):
    steps = 0
    hangs_after = 12

    def step(self, action):
        self.steps += 1
        # Only after the steps of the driver's probe, which would wait out a hang.
        if self.fault in FAULTS and (self.fault != "hang" or self.steps > self.hangs_after):
            FAULTS[self.fault]()
        return super().step(action)


def hang():
    time.sleep(1e6)


def spin():
    re.match("(a*)*b", "a" * 99)  # No other thread can run meanwhile.


def crash():
    ctypes.string_at(0)


def leave():
    sys.exit("no licence")


def leak():
    LEAKED[:] = LEAKED or [b"x" * 2**29]


FAULTS = {fault.__name__: fault for fault in (hang, spin, crash, leave, leak)}


def place(fault):
    return f"at misbehaving.py, line {FAULTS[fault].__code__.co_firstlineno + 1}, in {fault}."


gymnasium.register("Toy-v0", entry_point=Toy, max_episode_steps=5)
