"""What a policy makes of its observations first. Tasks declare it, and exports carry it."""

from typing import NamedTuple

import numpy as np

from trex_rl.envs.symmetry import Mirror, Symmetry


class ObservationEncoder(NamedTuple):
    """A change of coordinates, a clock and a memory. Matrices multiply rows of observations."""

    transform: np.ndarray
    """Square."""
    rhythmic: np.ndarray
    """Gives values that also come times the clock's cosine and sine. A stride is such a product
    of speed and phase, which a small network is slow to form by itself."""
    cycles_per_step: float
    """Of the clock, which starts with the episode."""
    haste: np.ndarray
    """Gives a vector whose length is added to `cycles_per_step`."""
    averaging: float = 0
    averaged: int = 0
    """The policy also sees running means of this many observations, which move at that rate."""
    command: np.ndarray | None = None
    """The policy also sees whether this gives only zeros, alone and times the clock. It can then
    stand at a command of zero, and still step at a small one."""

    def symmetry(self, observations: Mirror, actions: Mirror, clock_sign: int) -> Symmetry:
        """Of a policy's inputs. Each of `rhythmic` stays in its place in the mirror."""
        clock = Mirror.in_place(clock_sign, clock_sign)
        rhythmic = Mirror.in_place(*clock_sign * observations.sign[self.rhythmic.argmax(0)])
        means = Mirror(observations.index[: self.averaged], observations.sign[: self.averaged])
        rest = [] if self.command is None else [Mirror.in_place(1), clock]
        inputs = Mirror.join(observations, clock, actions, rhythmic, rhythmic, means, *rest)
        return Symmetry(inputs, actions)


class EncoderState:
    """An encoder at work on a batch of robots. The exported graph does the same."""

    def __init__(self, encoder: ObservationEncoder, robots: int) -> None:
        self._encoder = encoder
        self.phases = np.zeros(robots, np.float32)
        self.means = np.zeros((robots, encoder.averaged), np.float32, order="F")
        self._shift = _Product(encoder.transform - np.eye(len(encoder.transform), dtype=np.float32))
        self._rhythmic, self._haste = _Product(encoder.rhythmic), _Product(encoder.haste)
        self._command = None if encoder.command is None else _Product(encoder.command)

    def begin(self, ids: np.ndarray) -> None:
        self.phases[ids] = self.means[ids] = 0

    def advance(self, observations: np.ndarray) -> None:
        """Call once a step, with what the policy has just acted on."""
        encoder, haste = self._encoder, np.sqrt(np.square(self._haste(observations)).sum(1))
        self.phases[:] = (self.phases + encoder.cycles_per_step + haste) % 1
        self.means += encoder.averaging * (observations[:, : encoder.averaged] - self.means)

    def inputs(self, observations: np.ndarray, last_actions: np.ndarray) -> np.ndarray:
        angle, rhythmic = 2 * np.pi * self.phases[:, None], self._rhythmic(observations)
        cos, sin = np.cos(angle), np.sin(angle)
        parts = [observations + self._shift(observations), cos, sin, last_actions]
        parts += [cos * rhythmic, sin * rhythmic, self.means]
        if self._command:
            resting = ~self._command(observations).any(1, keepdims=True)
            parts += [resting, cos * resting, sin * resting]
        return np.concatenate(parts, axis=1, dtype=np.float32)


class _Product:
    """With a matrix that is nearly all zeros. `@` would also round by the number of rows, so a
    result would depend on the number of workers."""

    def __init__(self, matrix: np.ndarray) -> None:
        self._width = matrix.shape[1]
        self._entries = [(row, column, matrix[row, column]) for row, column in np.argwhere(matrix)]

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        result = np.zeros((len(rows), self._width), np.float32, order="F")
        for row, column, factor in self._entries:
            result[:, column] += factor * rows[:, row]
        return result
