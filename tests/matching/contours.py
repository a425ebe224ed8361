"""Edges along given curves, with no picture behind them."""

import numpy as np

from app.matching.pose.contours import MAP_LEVELS
from app.matching.pose.edges import EDGE
from app.shapes.potential.edge_maps import nearest_edge_maps
from tests.shapes.curves import evenly

BOX = 0.0, 0.0, 400.0, 400.0


def edges_along(*curves):
    parts = []
    for xy in map(evenly, curves):
        along = np.roll(xy, -1, axis=0) - np.roll(xy, 1, axis=0)
        part = np.zeros(len(xy), EDGE)
        part["x"], part["y"], part["contrast"] = *xy.T, 50
        part["along_x"], part["along_y"] = along.T / np.linalg.norm(along, axis=1)
        parts.append(part)
    return np.concatenate(parts)


def tangents(edges):
    return np.column_stack([edges["along_x"], edges["along_y"]])


def target(*curves):
    edges = edges_along(*curves)
    return edges, nearest_edge_maps(edges, BOX, MAP_LEVELS)
