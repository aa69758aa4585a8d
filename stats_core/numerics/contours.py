"""The lines on which a function that is known at scattered points crosses zero."""

from collections import defaultdict
from typing import TypeAlias

import numpy as np
import scipy

from stats_core.types import Floats

_Edge: TypeAlias = tuple[int, int]
"""A point at or below zero, and one above it."""


def zero_lines(points: Floats, heights: Floats) -> list[Floats]:
    """Each is shaped (vertices, 2). The function is linear on Delaunay's triangles."""
    triangles = scipy.spatial.Delaunay((points - points.min(axis=0)) / np.ptp(points, axis=0))
    low, corners = heights <= 0, triangles.simplices
    # A line enters a triangle by one edge and leaves it by another.
    joined: dict[_Edge, list[_Edge]] = defaultdict(list)
    for each in corners[low[corners].sum(axis=1) % 3 > 0].tolist():
        first, second = ((a, b) for a in each for b in each if low[a] and not low[b])
        joined[first].append(second)
        joined[second].append(first)
    lines = []
    # Open lines must be followed from one of their ends.
    for start in sorted(joined, key=lambda edge: (len(joined[edge]), edge)):
        path = [start]
        while onward := joined[path[-1]]:
            joined[edge := onward.pop()].remove(path[-1])
            path.append(edge)
        if len(path) > 1:
            below, above = np.transpose(path)
            shares = heights[below] / (heights[below] - heights[above])
            lines.append(points[below] + shares[:, None] * (points[above] - points[below]))
    return lines
