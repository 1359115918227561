"""How near two building outlines come."""

import numpy as np

from scorer.arrays import Array, Floats


def _cross(a: Floats, b: Floats) -> Floats:
    product: Floats = a[..., 0] * b[..., 1] - a[..., 1] * b[..., 0]
    return product


def _against_edges(points: Floats, ring: Floats) -> tuple[float, Array, bool]:
    """The least distance from a point to an edge, which side of each edge each point is on, and
    whether the first point is inside."""
    edges = np.roll(ring, -1, axis=0) - ring
    offsets = points[:, None] - ring
    along = np.clip((offsets * edges).sum(axis=2) / np.maximum((edges**2).sum(axis=1), 1e-30), 0, 1)
    nearest = np.linalg.norm(offsets - along[..., None] * edges, axis=2).min()
    sides = np.sign(_cross(edges, offsets))
    is_level = (offsets[0, :, 1] >= 0) != (offsets[0, :, 1] >= edges[:, 1])
    crossings = is_level & (sides[0] == np.sign(edges[:, 1]))
    return float(nearest), sides, bool(crossings.sum() % 2)


def distance(a: Floats, b: Floats) -> float:
    """The shortest between two polygons: 0 if they cross, or one holds the other."""
    from_a, a_sides, a_in_b = _against_edges(a, b)
    from_b, b_sides, b_in_a = _against_edges(b, a)
    a_straddles, b_straddles = (sides * np.roll(sides, -1, axis=0) < 0 for sides in (a_sides, b_sides))
    return 0.0 if a_in_b or b_in_a or (a_straddles & b_straddles.T).any() else min(from_a, from_b)
