"""How much of two overlaid sets of edges agrees, beyond what a shifted overlay would give."""

import math
from typing import NamedTuple

import numpy as np

from app.matching.edges import CONTRAST, IS_BROKEN, TURN, Box, X, Y, bounds
from app.shapes.kernel import helper, int64, kernel

CLOSE_PX, LOOSE_PX = 0.8, 3.2
TURN_WEIGHT = 25.0  # a radian of turning says as much as this many points of straight line
BEND = 0.045  # radians a point
FULL_RUN_POINTS = 16
CHANCE_STRIDE = int64(4)  # one point in so many is also looked up astray
MISSING_PX = 2.5
PATCHES = 6  # across a side, when asking whether agreement is spread over it


class Tally(NamedTuple):
    """Weights of one side's contour in the overlap."""

    total: float
    close: float  # agrees to within a pixel
    loose: float  # agrees to within a few
    chance: float  # would agree loosely under a wrong pose
    signed: float  # as `loose`, less what has its dark side reversed
    broken: float  # lies on lines that fade out, as a photo's do and a drawing's do not
    spread: float  # the share of its patches in which much agrees


@kernel
def weights(edges: np.ndarray) -> np.ndarray:
    """Bends count more than straight runs. Faint edges count less: a copy may lack them."""
    mass = np.zeros(128, np.float32)
    total = 0.0
    for index in range(0, len(edges), 3):
        mass[int(edges[index, CONTRAST])] += edges[index, CONTRAST]
        total += edges[index, CONTRAST]
    median = 0
    while median < 127 and total > 0:
        median += 1
        total -= 2 * mass[median]
    found = np.empty(len(edges), np.float32)
    since_bend = 0
    for index in range(len(edges)):
        turn = min(max(edges[index, TURN] - 0.015, 0), 0.25)  # less is noise, more a mere corner
        before = max(index - 1, 0)
        step = abs(edges[index, X] - edges[before, X]) + abs(edges[index, Y] - edges[before, Y])
        since_bend = 0 if turn > BEND or step > 8 else since_bend + 1
        # The longer a line runs straight, or round a wide circle, the less each point of it says.
        length = min(1.0, FULL_RUN_POINTS / (since_bend + 1))
        strength = min(1.0, edges[index, CONTRAST] / (0.6 * median))
        found[index] = strength**2 * (length + TURN_WEIGHT * turn)
    return found


@helper
def _closeness(square: float, tolerance: float) -> float:
    return max(1 - square / (tolerance * tolerance), 0) ** 2


@kernel
def tally(edges: np.ndarray, weight: np.ndarray, gaps: np.ndarray, astray: np.ndarray) -> Tally:
    """From `alignment.gaps`, in place and astray."""
    box = bounds(edges)
    total = close = loose = chance = signed = broken = 0.0
    patches = np.zeros((PATCHES * PATCHES, 2))
    for index in range(len(edges)):
        agrees = weight[index] * _closeness(gaps[0, index], LOOSE_PX) * gaps[1, index]
        total += weight[index]
        close += weight[index] * _closeness(gaps[0, index], CLOSE_PX) * abs(gaps[1, index])
        loose += abs(agrees)
        signed += agrees
        broken += weight[index] * edges[index, IS_BROKEN]
        patch = _patch(edges[index, X], edges[index, Y], box)
        patches[patch, 0] += weight[index]
        patches[patch, 1] += abs(agrees)
    for index in range(astray.shape[1]):
        agrees = _closeness(astray[0, index], LOOSE_PX) * abs(astray[1, index])
        chance += CHANCE_STRIDE * weight[CHANCE_STRIDE * index] * agrees
    occupied = spread = 0.0
    for patch in range(len(patches)):
        # A patch with a little contour has a whole vote: a busy watermark gets just its area.
        vote = math.sqrt(min(1.0, patches[patch, 0] / (0.3 * total / len(patches) + 1e-9)))
        excess = patches[patch, 1] / (patches[patch, 0] + 1e-9) - 0.8 * chance / (total + 1e-9)
        occupied += vote
        spread += vote * min(max(excess / 0.3, 0), 1)
    return Tally(total, close, loose, chance, signed, broken, spread / (occupied + 1e-9))


@kernel
def missing(edges: np.ndarray, weight: np.ndarray, gaps: np.ndarray, box: Box) -> np.ndarray:
    """By patch of the box: the weight of whole, drawn lines that the other side lacks."""
    patches = np.zeros(PATCHES * PATCHES)
    for index in range(len(edges)):
        if not edges[index, IS_BROKEN] and (gaps[0, index] > MISSING_PX**2 or gaps[1, index] == 0):
            patches[_patch(edges[index, X], edges[index, Y], box)] += weight[index]
    return patches


@helper
def _patch(x: float, y: float, box: Box) -> int:
    column = int((x - box[0]) * PATCHES / (box[2] - box[0] + 1))
    row = int((y - box[1]) * PATCHES / (box[3] - box[1] + 1))
    return min(max(row, 0), PATCHES - 1) * PATCHES + min(max(column, 0), PATCHES - 1)
