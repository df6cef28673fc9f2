"""Small batched helpers for rotations and lengths."""

import numpy as np

GRAVITY = 9.81


def rotation_matrices(quaternions: np.ndarray) -> np.ndarray:
    """`[n, 3, 3]` matrices whose columns are the body's axes in the world."""
    w, x, y, z = quaternions.T
    half = np.array([
        [0.5 - y * y - z * z, x * y - w * z, x * z + w * y],
        [x * y + w * z, 0.5 - x * x - z * z, y * z - w * x],
        [x * z - w * y, y * z + w * x, 0.5 - x * x - y * y],
    ])  # fmt: skip
    return 2 * half.transpose(2, 0, 1)


def into_frame(rotations: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return np.einsum("nij,ni->nj", rotations, vectors)


def turned(quaternions: np.ndarray, half_turns: np.ndarray) -> np.ndarray:
    """About the vertical, by angles whose halves have these cosines and sines."""
    (w, x, y, z), (cos, sin) = quaternions.T, half_turns.T
    return np.array([cos * w - sin * z, cos * x - sin * y, cos * y + sin * x, cos * z + sin * w]).T


def turn_between(quaternions: np.ndarray, references: np.ndarray) -> np.ndarray:
    """The angle about the vertical by which each is turned from its reference."""
    (w, x, y, z), (rw, rx, ry, rz) = quaternions.T, references.T
    return 2 * np.arctan2(z * rw - w * rz - x * ry + y * rx, dot(quaternions, references))


def rotated(vectors: np.ndarray, angles: np.ndarray) -> np.ndarray:
    """About the vertical. `vectors` is `[n, 3]` or `[n, points, 3]`."""
    (x, y, z), cos, sin = vectors.T, np.cos(angles), np.sin(angles)
    return np.array([cos * x - sin * y, sin * x + cos * y, z]).T


def directions(angles: np.ndarray) -> np.ndarray:
    return np.stack([np.cos(angles), np.sin(angles)], axis=-1)


def dot(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    return np.einsum("...i,...i->...", left, right)


def length(vectors: np.ndarray) -> np.ndarray:
    return np.sqrt(dot(vectors, vectors))


def unit(vectors: np.ndarray) -> np.ndarray:
    return vectors / np.maximum(length(vectors), 1e-9)[..., None]
