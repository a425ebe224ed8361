"""Learns the descriptor's network: two sightings of an element must be nearer each other than any
other element of their batch is, or its mirror image (a contrastive loss, by Adam).
"""

from itertools import pairwise

import numpy as np

from app.shapes.potential.descriptors import EVEN, layers_of
from app.training.sets import on_every_core
from app.training.sightings import paired_potentials

PICTURES = 8000
HIDDEN_UNITS = 192, 128
EPOCHS = 4
BATCH = 1024
RATE, DECAY = 3e-3, 0.05
TEMPERATURE = 0.07  # of the cosine


def learn_embedding() -> list[np.ndarray]:
    return train(np.concatenate(on_every_core(paired_potentials, range(PICTURES)), axis=2))


def train(pairs: np.ndarray) -> list[np.ndarray]:
    rng = np.random.default_rng(0)
    sizes = pairs.shape[-1], *HIDDEN_UNITS, EVEN
    weights = []
    for inputs, units in pairwise(sizes):
        matrices = rng.standard_normal((2, inputs, units), np.float32) / np.float32(inputs**0.5)
        weights += [matrices, np.zeros(units, np.float32)]
    means, squares = ([np.zeros_like(array) for array in weights] for _ in "ab")
    steps = EPOCHS * pairs.shape[2] // BATCH
    for step in range(1, steps + 1):
        batch = pairs[:, :, rng.choice(pairs.shape[2], BATCH, replace=False)]
        _, slopes = loss_and_slopes(np.concatenate(batch, axis=1, dtype=np.float32), weights)
        rate = RATE * min(step / 50, 1) * (1 - step / steps)
        for array, slope, mean, square in zip(weights, slopes, means, squares, strict=True):
            mean += 0.1 * (slope - mean)
            square += 0.01 * (slope**2 - square)
            array -= rate * (mean / (np.sqrt(square / (1 - 0.99**step)) + 1e-8) + DECAY * array)
    return _with_steadiest_sign_first(weights, pairs[:, :, :: 1 + pairs.shape[2] // 20_000])


def loss_and_slopes(
    inputs: np.ndarray, weights: list[np.ndarray]
) -> tuple[float, list[np.ndarray]]:
    """Row i of the inputs' first half is another sighting of row i of their second half."""
    values = layers_of(inputs, weights)
    norms = np.sqrt((values[-1] ** 2).sum(axis=(0, 2), keepdims=True))
    vectors = values[-1] / norms
    first, second = np.split(vectors, 2, axis=1)
    even, odd = first @ second.swapaxes(1, 2) / np.float32(TEMPERATURE)
    direct, mirrored = np.exp(even + odd), np.exp(even - odd)
    own = np.arange(len(direct))
    mirrored[own, own] = 0  # a symmetric element is its own mirror image
    by_row, by_column = ((direct + mirrored).sum(axis=axis, keepdims=True) for axis in (1, 0))
    loss = np.log(by_row).mean() + np.log(by_column).mean() - 2 * (even + odd)[own, own].mean()
    shares = 1 / by_row + 1 / by_column
    direct, mirrored = direct * shares, mirrored * shares
    direct[own, own] -= 2
    pull = np.array([direct + mirrored, direct - mirrored]) / np.float32(TEMPERATURE * len(own))
    slope = np.concatenate([pull @ second, pull.swapaxes(1, 2) @ first], axis=1)
    slope = (slope - vectors * (slope * vectors).sum(axis=(0, 2), keepdims=True)) / norms
    slopes: list[np.ndarray] = []
    for layer in range(len(values) - 2, -1, -1):
        slopes = [values[layer].swapaxes(1, 2) @ slope, slope[0].sum(axis=0), *slopes]
        if layer:
            (even, odd), back = values[layer], slope @ weights[2 * layer].swapaxes(1, 2)
            direct, mirrored = (
                (back[0] + back[1]) * (even > -odd),
                (back[0] - back[1]) * (even > odd),
            )
            slope = np.array([direct + mirrored, direct - mirrored])
    return float(loss), slopes


def _with_steadiest_sign_first(weights: list[np.ndarray], pairs: np.ndarray) -> list[np.ndarray]:
    """Turn the odd half so that its first component, which decides the flip, is its largest."""
    outputs = [layers_of(side.astype(np.float32), weights)[-1] for side in pairs]
    first, second = (side[1] / np.sqrt((side**2).sum(axis=(0, 2)))[:, None] for side in outputs)
    _, axes = np.linalg.eigh(first.T @ second + second.T @ first)
    weights[-2][1] = weights[-2][1] @ axes[:, ::-1]
    return [array.astype(np.float16) for array in weights]
