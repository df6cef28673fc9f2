"""What a policy makes of its observations first. Tasks declare it, and exports carry it."""

from typing import NamedTuple

import numpy as np

from trex_rl.envs.symmetry import Mirror, Symmetry


class Clock(NamedTuple):
    """It starts with the episode."""

    cycles_per_step: float
    haste: np.ndarray
    """Gives a vector whose length is added to `cycles_per_step`."""
    rhythmic: np.ndarray
    """Gives values that also come times the clock's cosine and sine. A stride is such a product
    of speed and phase, which a small network is slow to form by itself."""
    command: np.ndarray | None = None
    """The policy also sees whether this gives only zeros, alone and times the clock. It can then
    stand at a command of zero, and still step at a small one."""


class ObservationEncoder(NamedTuple):
    """A change of coordinates, a clock and a memory. Matrices multiply rows of observations."""

    transform: np.ndarray
    """Square."""
    clock: Clock | None = None
    averaging: float = 0
    averaged: int = 0
    """The policy also sees running means of this many transformed observations, at that rate."""

    def symmetry(self, observations: Mirror, actions: Mirror, clock_sign: int) -> Symmetry:
        """Of a policy's inputs. Each of `rhythmic` stays in its place in the mirror."""
        means = Mirror(observations.index[: self.averaged], observations.sign[: self.averaged])
        if not self.clock:
            return Symmetry(Mirror.join(observations, actions, means), actions)
        hands = Mirror.in_place(clock_sign, clock_sign)
        rhythmic = Mirror.in_place(*clock_sign * observations.sign[self.clock.rhythmic.argmax(0)])
        rest = [] if self.clock.command is None else [Mirror.in_place(1), hands]
        inputs = Mirror.join(observations, hands, actions, rhythmic, rhythmic, means, *rest)
        return Symmetry(inputs, actions)


class EncoderState:
    """An encoder at work on a batch of robots. The exported graph does the same."""

    def __init__(self, encoder: ObservationEncoder, robots: int) -> None:
        self._encoder = encoder
        self.phases = np.zeros(robots, np.float32)
        self.means = np.zeros((robots, encoder.averaged), np.float32, order="F")
        self._shift = _Product(encoder.transform - np.eye(len(encoder.transform), dtype=np.float32))
        if clock := encoder.clock:
            self._rhythmic, self._haste = _Product(clock.rhythmic), _Product(clock.haste)
            self._command = None if clock.command is None else _Product(clock.command)

    def begin(self, ids: np.ndarray) -> None:
        self.phases[ids] = self.means[ids] = 0

    def take(self, observations: np.ndarray) -> None:
        """What the policy is about to act on."""
        self._raw, self._seen = observations, self._shift(observations, observations)

    def advance(self) -> None:
        """Call once the policy has acted."""
        encoder = self._encoder
        if clock := encoder.clock:
            haste = np.sqrt(np.square(self._haste(self._raw)).sum(1))
            self.phases[:] = (self.phases + clock.cycles_per_step + haste) % 1
        self.means += encoder.averaging * (self._seen[:, : encoder.averaged] - self.means)

    def inputs(self, last_actions: np.ndarray) -> np.ndarray:
        parts = [self._seen, last_actions, self.means]
        if self._encoder.clock:
            angle, rhythmic = 2 * np.pi * self.phases[:, None], self._rhythmic(self._raw)
            cos, sin = np.cos(angle), np.sin(angle)
            parts = [self._seen, cos, sin, last_actions, cos * rhythmic, sin * rhythmic, self.means]
            if self._command:
                resting = (np.abs(self._command(self._raw)).sum(1) == 0)[:, None]
                parts += [resting, cos * resting, sin * resting]
        return np.concatenate(parts, axis=1, dtype=np.float32)


class _Product:
    """With a matrix that is nearly all zeros, a diagonal at a time. `@` would also round by the
    number of rows, so a result would depend on the number of workers."""

    def __init__(self, matrix: np.ndarray) -> None:
        self._width, self._diagonals = matrix.shape[1], []
        rows, columns = np.nonzero(matrix)
        for offset in np.unique(rows - columns):
            own = columns[rows - columns == offset]
            span = np.arange(own[0], own[-1] + 1)
            factors = matrix[span + offset, span].astype(np.float32)
            self._diagonals.append((own[0] + offset, own[0], factors))

    def __call__(self, rows: np.ndarray, added: np.ndarray | float = 0) -> np.ndarray:
        result = np.full((len(rows), self._width), added, np.float32, order="F")
        for source, target, factors in self._diagonals:
            count = len(factors)
            result[:, target : target + count] += factors * rows[:, source : source + count]
        return result
