"""Vectors, rotations and spatial algebra on NumPy arrays of traced values.

A spatial vector has its angular part first. All are in the world's axes, about one origin.
"""

import math
from collections.abc import Callable, Iterable

import numpy as np

from trex_rl.physics.engine.trace import Scalar, Value, maximum, minimum, sign, sqrt, where

TINY = 1e-24
"""The least square that is divided by."""


def vector(numbers: Iterable[Scalar]) -> np.ndarray:
    return np.array(list(numbers), object)


def zeros(*shape: int) -> np.ndarray:
    return np.full(shape, 0.0, object)


def join(*parts: np.ndarray) -> np.ndarray:
    return np.concatenate(parts, dtype=object)


def cross(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return vector(a[i] * b[j] - a[j] * b[i] for i, j in ((1, 2), (2, 0), (0, 1)))


def skew(a: np.ndarray) -> np.ndarray:
    return np.array([[0.0, -a[2], a[1]], [a[2], 0.0, -a[0]], [-a[1], a[0], 0.0]], object)


def length_and_direction(a: np.ndarray) -> tuple[Scalar, np.ndarray]:
    """The direction of a zero vector is zero."""
    length = sqrt(maximum(a @ a, TINY))
    return length, a * (1 / length)


def unit(a: np.ndarray) -> np.ndarray:
    return length_and_direction(a)[1]


def symmetric(size: int, entry: Callable[[int, int], Scalar]) -> np.ndarray:
    """Works out only one half."""
    matrix = zeros(size, size)
    for i in range(size):
        for j in range(i, size):
            matrix[i, j] = matrix[j, i] = entry(i, j)
    return matrix


def upper_half(matrix: np.ndarray) -> np.ndarray:
    return matrix[np.triu_indices(len(matrix))]


def from_upper_half(half: np.ndarray, size: int) -> np.ndarray:
    entries = iter(half)
    return symmetric(size, lambda i, j: next(entries))


def sine_and_cosine(angle: Value) -> tuple[Scalar, Scalar]:
    """By the series of half the angle, which is at most a quarter turn."""
    half = (angle - (angle * (0.5 / math.pi)).call("rint") * (2 * math.pi)) * 0.5
    square = half * half
    sine = half * _polynomial(square, [(-1) ** k / math.factorial(2 * k + 1) for k in range(6)])
    cosine = _polynomial(square, [(-1) ** k / math.factorial(2 * k) for k in range(7)])
    return (sine + sine) * cosine, 1 - (sine + sine) * sine


def _acute_angle(sine: Scalar, cosine: Scalar) -> Scalar:
    """Halving the angle twice leaves a tangent for which the series is short."""
    tangent = sine / (1 + cosine)
    tangent = tangent / (1 + sqrt(1 + tangent * tangent))
    return 4 * tangent * _polynomial(tangent * tangent, [(-1) ** k / (2 * k + 1) for k in range(8)])


def _polynomial(x: Scalar, coefficients: list[float]) -> Scalar:
    total: Scalar = 0.0
    for coefficient in reversed(coefficients):
        total = total * x + coefficient
    return total


def rotation_about(axis: np.ndarray, angle: Value) -> np.ndarray:
    sine, cosine = sine_and_cosine(angle)
    along = np.outer(axis, axis)
    return along + (np.eye(3) - along) * cosine + skew(axis) * sine


def rotation_of(quaternion: np.ndarray) -> np.ndarray:
    w, axis = quaternion[0], quaternion[1:]
    turn = skew(axis)
    return np.eye(3) + 2 * (turn * w + symmetric(3, lambda i, j: turn[i] @ turn[:, j]))


def quaternion_product(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    real = a[0] * b[0] - a[1:] @ b[1:]
    return vector([real, *(b[1:] * a[0] + a[1:] * b[0] + cross(a[1:], b[1:]))])


def quaternion_about(axis: np.ndarray, angle: Value) -> np.ndarray:
    sine, cosine = sine_and_cosine(angle * 0.5)
    return vector([cosine, *(axis * sine)])


def angle_and_axis(quaternion: np.ndarray) -> tuple[Scalar, np.ndarray]:
    """Of a unit quaternion, the shorter way round."""
    sine, axis = length_and_direction(quaternion[1:])
    return 2 * _acute_angle(sine, minimum(abs(quaternion[0]), 1.0)), axis * sign(quaternion[0])


def tangents(normal: np.ndarray, hint: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
    """The sides of a contact's friction pyramid, as MuJoCo turns it."""
    usual = where(abs(normal[1]) < 0.5, vector([0.0, 1.0, 0.0]), vector([0.0, 0.0, 1.0]))
    first = usual - normal * (normal @ usual)
    if hint is not None:
        flat = hint - normal * (normal @ hint)
        first = where(flat @ flat > 1e-12, flat, first)
    first = unit(first)
    return first, cross(normal, first)


def motion_cross(velocity: np.ndarray, motion: np.ndarray) -> np.ndarray:
    spin, drift = velocity[:3], velocity[3:]
    return join(cross(spin, motion[:3]), cross(spin, motion[3:]) + cross(drift, motion[:3]))


def force_cross(velocity: np.ndarray, force: np.ndarray) -> np.ndarray:
    spin, drift = velocity[:3], velocity[3:]
    return join(cross(spin, force[:3]) + cross(drift, force[3:]), cross(spin, force[3:]))


def motion_at(motion: np.ndarray, point: np.ndarray) -> np.ndarray:
    return motion[3:] + cross(motion[:3], point)


def force_at(force: np.ndarray, point: np.ndarray) -> np.ndarray:
    return join(cross(point, force), force)


def inertia_at(mass: np.ndarray, point: np.ndarray) -> np.ndarray:
    """Of a point whose mass, a symmetric matrix, may differ with the direction."""
    lever = skew(point)
    moment = lever @ mass
    rotational = symmetric(3, lambda i, j: moment[i] @ lever[j])
    return np.block([[rotational, moment], [moment.T, mass]])
