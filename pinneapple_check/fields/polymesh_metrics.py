"""Areas, centres and volumes of a polyhedral mesh.

Vectors are `(3, n)`, so that each component is contiguous, and faces are taken in chunks whose
temporaries stay in the processor's cache.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

CHUNK = 16384


class Polygons(NamedTuple):
    """Face `i` runs through the points `nodes[starts[i]:starts[i + 1]]`."""

    points: NDArray[Any]
    nodes: NDArray[Any]
    starts: NDArray[Any]


class Metrics(NamedTuple):
    """Face data are relative to their cell, so single precision serves wherever the mesh lies."""

    volumes: NDArray[Any]
    centres: NDArray[Any]
    areas: NDArray[Any]
    """The normal of each face, as long as its area."""
    arms: NDArray[Any]
    """From the owner's centre to the face's."""
    shares: NDArray[Any]
    """The neighbour's weight in the linear interpolation to each inner face."""


def chunks(stop: int, start: int = 0, size: int = CHUNK) -> Iterator[slice]:
    return (slice(first, min(first + size, stop)) for first in range(start, stop, size))


def gather(values: NDArray[Any], index: NDArray[Any]) -> NDArray[Any]:
    """`values[..., index]`. Readers have checked every index, and "wrap" is the cheapest second check."""
    if not (values.flags.aligned and values.flags.c_contiguous):  # `take` would copy the whole array
        return values[..., index]
    return values.take(index, axis=-1, mode="wrap")


def scatter(totals: NDArray[Any], index: NDArray[Any], values: NDArray[Any], add: np.ufunc = np.add) -> None:
    """`totals[..., index] += values`, with repeats. NumPy is fast on one aligned axis of one type only."""
    values = values.astype(totals.dtype, copy=not values.flags.aligned)
    for total, row in zip(totals.reshape(-1, totals.shape[-1]), values.reshape(-1, len(index)), strict=True):
        add.at(total, index, row)


def dot(a: NDArray[Any], b: NDArray[Any]) -> NDArray[Any]:
    """Over the first axis."""
    product: NDArray[Any] = np.einsum("i...,i...->...", a, b)
    return product


def cross(a: NDArray[Any], b: NDArray[Any]) -> NDArray[Any]:
    product = np.empty_like(a)
    for i, j, k in ((0, 1, 2), (1, 2, 0), (2, 0, 1)):
        np.subtract(a[j] * b[k], a[k] * b[j], out=product[i])
    return product


def ratio(above: NDArray[Any], below: NDArray[Any]) -> NDArray[Any]:
    """`above / below` for a `below` that is not negative, and 0 where both are 0, as on a collapsed face."""
    quotient: NDArray[Any] = above / (below + np.finfo(below.dtype).tiny)
    return quotient


def measure(
    read_polygons: Callable[[], Polygons], owner: NDArray[Any], neighbour: NDArray[Any], cell_count: int
) -> Metrics:
    with np.errstate(all="ignore"):
        areas, middles = polygon_metrics(read_polygons())
        volumes, centres = _cells(areas, middles, owner, neighbour, cell_count)
        arms, shares = np.empty_like(areas), np.empty(len(neighbour), np.float32)
        for faces in chunks(len(neighbour)):
            area, middle = areas[:, faces].astype(float), middles[:, faces]
            arms[:, faces] = arm = middle - gather(centres, owner[faces])
            near, far = abs(dot(area, arm)), abs(dot(area, gather(centres, neighbour[faces]) - middle))
            shares[faces] = ratio(near, near + far)
        for faces in chunks(len(owner), len(neighbour)):
            arms[:, faces] = middles[:, faces] - gather(centres, owner[faces])
    return Metrics(volumes, centres, areas, arms, shares)


def polygon_metrics(polygons: Polygons) -> tuple[NDArray[Any], NDArray[Any]]:
    """The area vector and the centroid of each face."""
    points, nodes, starts = polygons
    areas, middles = np.empty((3, len(starts) - 1), np.float32), np.empty((3, len(starts) - 1))
    for faces in chunks(len(starts) - 1, size=CHUNK // 4):
        first = starts[faces.start : faces.stop + 1]
        sizes = first[1:] - first[:-1]
        if sizes.min() == sizes.max():
            corners = nodes[first[0] : first[-1]].reshape(len(sizes), -1).T.astype(np.intp, order="C")
            areas[:, faces], middles[:, faces] = _polygon(gather(points, corners))
            continue
        for size in np.flatnonzero(np.bincount(sizes)):
            alike = faces.start + np.flatnonzero(sizes == size)
            corners = nodes[starts[alike] + np.arange(size)[:, None]]
            areas[:, alike], middles[:, alike] = _polygon(gather(points, corners))
    return areas, middles


def _polygon(corners: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Area vector and centroid from `(3, corners, faces)`, by a fan of triangles about the mean corner."""
    if corners.shape[1] == 4:
        return _quadrilateral(*corners.swapaxes(0, 1))
    mean = corners.mean(axis=1)
    spokes = corners - mean[:, None]
    following = np.roll(spokes, -1, axis=1)
    normals = cross(spokes, following)
    weights = np.sqrt(dot(normals, normals))
    offset = ratio(((spokes + following) * weights).sum(axis=1), 3 * weights.sum(axis=0))
    return normals.sum(axis=1) / 2, mean + offset


def _quadrilateral(*corners: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """The same in closed form, from the diagonals `a` and `b`: most faces of most meshes."""
    a, b = corners[2] - corners[0], corners[3] - corners[1]
    even, odd = corners[0] + corners[2], corners[1] + corners[3]
    skew, normal, mean = even - odd, cross(a, b), (even + odd) / 4
    if abs(skew).max() <= 1e-9 * abs(a).max(axis=0).min():  # parallelograms
        return normal / 2, mean
    along, across = cross(a, skew) / 2, cross(skew, b) / 2
    fan = (along - across, along + across, across - along, -along - across)
    first, second, third, fourth = (np.sqrt(dot(normal + each, normal + each)) for each in fan)
    offset = (a + b) * (third - first) + (a - b) * (second - fourth)
    return normal / 2, mean + ratio(offset, 6 * (first + second + third + fourth))


def _cells(
    areas: NDArray[Any], middles: NDArray[Any], owner: NDArray[Any], neighbour: NDArray[Any], count: int
) -> tuple[NDArray[Any], NDArray[Any]]:
    """Volume and centroid, from the pyramids that join each face to the mean of its cell's face centres."""
    apexes, sides = np.zeros((3, count)), np.zeros(count, np.float32)
    for cells in (owner, neighbour):
        for faces in chunks(len(cells)):
            scatter(apexes, index := cells[faces].astype(np.intp), middles[:, faces])
            np.add.at(sides, index, np.float32(1))
    apexes /= sides
    volumes, moments = np.zeros(count), np.zeros((3, count))
    for cells, add in ((owner, np.add), (neighbour, np.subtract)):
        for faces in chunks(len(cells)):
            index = cells[faces].astype(np.intp)
            heights = middles[:, faces] - gather(apexes, index)
            tripled = dot(areas[:, faces].astype(float), heights)
            scatter(volumes, index, tripled, add)
            scatter(moments, index, heights * tripled, add)
    for part in chunks(count):
        apexes[:, part] += moments[:, part] * (0.75 / np.where(volumes[part] == 0, np.inf, volumes[part]))
    volumes /= 3
    return volumes, apexes
