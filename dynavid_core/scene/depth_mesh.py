"""A depth map as a stage that a camera can go all the way around.

The picture's own surfaces are cut apart at depth edges, and things that stand out get a back. Behind
them the surfaces to their left and right carry on, and beyond the frame those fade into a ground plane
under a dome. Every triangle has one side, so a wall that the camera gets behind does not block its view.
Lengths are in subject distances, in the axes of the picture's camera.
"""

from dataclasses import dataclass

import numpy as np

# Where the sky is drawn.
SKY_NEARNESS = 1e-4
_TILE = 32
_TOLERANCE = 0.003
_MOST_SPLITS = 30_000
# A surface whose depth changes this many times faster than its width is an edge between two things.
_STEEPEST = 15.0
_STANDS_OUT = 1.08
_COARSE_SIDE = 160
_GROUND_TRIALS = 200


@dataclass(frozen=True, eq=False)
class Stage:
    """vertices [V, 3] and triangles [N, 3], whose planes [N, 4] are positive on their visible side.

    ground: the plane of points p with ground @ p = 1. dome_radius: about the subject, at (0, 0, 1).
    """

    vertices: np.ndarray
    triangles: np.ndarray
    planes: np.ndarray
    ground: np.ndarray
    dome_radius: float


def _rays(lens: np.ndarray, columns: np.ndarray, rows: np.ndarray) -> np.ndarray:
    fx, fy, cx, cy = lens
    x, y = np.broadcast_arrays((columns + 0.5 - cx) / fx, (rows + 0.5 - cy) / fy)
    return np.stack([x, y, np.ones_like(x)], axis=-1)


def find_ground(nearness: np.ndarray, lens: np.ndarray) -> np.ndarray | None:
    """The plane, as in `Stage`, that most of the picture's foot lies in, if it is anywhere near level."""
    height, width = nearness.shape
    random = np.random.default_rng(0)
    rows, columns = random.integers(height * 3 // 4, height, 1500), random.integers(width, size=1500)
    rays, values = _rays(lens, columns, rows), nearness[rows, columns]
    trials = random.integers(len(rays), size=(_GROUND_TRIALS, 3))
    planes = (np.linalg.pinv(rays[trials]) @ values[trials, None])[..., 0]
    level = planes[:, 1] > 0.5 * np.linalg.norm(planes, axis=1)
    agreeing = (np.abs(planes @ rays.T - values) < 0.02 * values) & level[:, None]
    best = agreeing[agreeing.sum(axis=1).argmax()]
    return np.linalg.lstsq(rays[best], values[best], rcond=None)[0] if best.mean() > 0.35 else None


def build_stage(nearness: np.ndarray, lens: np.ndarray, ground: np.ndarray | None, reach: float) -> Stage:
    """`lens` is (fx, fy, cx, cy) in pixels, and `reach` how far the camera gets from the subject."""
    import cv2

    from .depth_kernels import surround

    nearness = np.maximum(nearness, np.float32(SKY_NEARNESS))
    height, width = nearness.shape
    step = max(1, max(width, height) // _COARSE_SIDE)
    # Each coarse sample is the farthest of those around it, which keeps the hidden layers hidden.
    coarse = cv2.erode(nearness, np.ones((2 * step + 1,) * 2, np.uint8))[::step, ::step] * np.float32(0.995)
    coarse_lens = np.array([*lens[:2] / step, *(lens[2:] - 0.5) / step + 0.5])
    middle = _without_narrow_things(coarse, coarse.shape[1] // 3)
    backdrop = _without_narrow_things(coarse, coarse.shape[1])

    if ground is None:
        ground = np.array([0, 1 / max((height - lens[3]) / lens[1] / np.median(nearness[-1]), 0.4), 0])
    dome_radius = max(2 * reach, 1 / float(np.median(backdrop[: len(backdrop) // 3 + 1])))
    margin = max(coarse.shape) // 2
    wide_lens = coarse_lens + np.array([0, 0, margin, margin])
    outside = np.zeros(np.add(coarse.shape, 2 * margin), np.float32)
    surround(outside, wide_lens, np.eye(4), ground, dome_radius)
    lead = np.pad(backdrop - outside[margin : -margin or None, margin : -margin or None], margin, "edge")
    beyond = cv2.distanceTransform(np.pad(np.zeros(coarse.shape, np.uint8), margin, constant_values=1), 2, 3)
    fade = np.clip(beyond / max(margin, 1), 0, 1)
    lead += (cv2.GaussianBlur(lead, (0, 0), margin / 8 + 1) - lead) * np.minimum(4 * fade, 1)
    wide = np.maximum(outside + lead * (1 + np.cos(np.pi * fade)) / 2, np.minimum(outside, backdrop.min()))

    behind = cv2.resize(backdrop, (width, height), interpolation=cv2.INTER_LINEAR)
    sheets = [
        *_cut_sheets(nearness, lens, nearness > behind * _STANDS_OUT + 0.01),
        *_cut_sheets(middle, coarse_lens, middle > backdrop * _STANDS_OUT + 0.01, only_standing=True),
        _sheet(wide, wide_lens, _triangulate(wide)),
    ]
    starts = np.cumsum([0, *(len(vertices) for vertices, _ in sheets)])
    vertices = np.concatenate([vertices for vertices, _ in sheets])
    triangles = np.concatenate([faces + start for (_, faces), start in zip(sheets, starts, strict=False)])
    a, b, c = vertices[triangles.T]
    normals = np.cross(b - a, c - a)
    planes = np.column_stack([normals, -np.einsum("ni,ni->n", normals, a)])
    return Stage(vertices, triangles.astype(np.int32), planes, ground, dome_radius)


def _without_narrow_things(nearness: np.ndarray, widest: int) -> np.ndarray:
    """A morphological opening along rows: what has something farther on both sides drops back to it."""
    import cv2

    padded = np.pad(nearness, ((0, 0), (widest, widest)), "edge")
    opened = cv2.morphologyEx(padded, cv2.MORPH_OPEN, np.ones((1, widest | 1), np.uint8))
    return opened[:, widest : widest + nearness.shape[1]]


def _cut_sheets(
    nearness: np.ndarray, lens: np.ndarray, standing: np.ndarray, only_standing: bool = False
) -> list[tuple[np.ndarray, np.ndarray]]:
    """The surfaces without the cliffs between them, and a rounded back for those that are `standing`."""
    import cv2

    def is_cliff(high: np.ndarray, low: np.ndarray, run: np.ndarray | float) -> np.ndarray:
        return (high - low) * lens[0] > _STEEPEST * np.maximum(high, 0.7) * run

    corners = _triangulate(nearness)
    values = nearness[corners[..., 1], corners[..., 0]]
    run = np.ptp(corners, axis=1).max(axis=1)
    corners = corners[~is_cliff(values.max(axis=1), values.min(axis=1), run)]
    solid = corners[standing[corners[..., 1], corners[..., 0]].any(axis=1)]
    inner = standing & ~is_cliff(nearness, cv2.erode(nearness, np.ones((3, 3), np.uint8)), 1.0)
    inset = (
        np.minimum(cv2.distanceTransform(inner.astype(np.uint8), cv2.DIST_L2, 3), nearness.shape[1]) / lens[0]
    )
    back = nearness / (1 + 1.5 * inset + 0.2 * np.sqrt(inset))
    return [_sheet(nearness, lens, solid if only_standing else corners), _sheet(back, lens, solid[:, ::-1])]


def _sheet(nearness: np.ndarray, lens: np.ndarray, corners: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    used, triangles = np.unique(corners[..., 1] * nearness.shape[1] + corners[..., 0], return_inverse=True)
    rows, columns = np.divmod(used, nearness.shape[1])
    return _rays(lens, columns, rows) / nearness[rows, columns, None], triangles.reshape(-1, 3)


def _triangulate(nearness: np.ndarray) -> np.ndarray:
    """[N, 3, 2] (column, row) corners of right triangles, halved until each is flat, with no cracks.

    A plane's nearness is linear in the picture, so a floor or wall takes few, and an edge takes many.
    """
    height, width = nearness.shape
    grid = np.pad(nearness, ((0, -(height - 1) % _TILE), (0, -(width - 1) % _TILE)), "edge")
    errors = _midpoint_errors(grid)
    tolerance = _TOLERANCE
    if (errors > tolerance).sum() > _MOST_SPLITS:
        tolerance = float(np.partition(errors.ravel(), -_MOST_SPLITS)[-_MOST_SPLITS])
    tiles = np.mgrid[: grid.shape[1] - 1 : _TILE, : grid.shape[0] - 1 : _TILE].reshape(2, -1).T
    halves = np.array([[[1, 1], [0, 0], [0, 1]], [[0, 0], [1, 1], [1, 0]]]) * _TILE
    open_triangles, finished = (tiles[:, None, None] + halves).reshape(-1, 3, 2), []
    for _ in range(2 * int(np.log2(_TILE))):
        middles = (open_triangles[:, 0] + open_triangles[:, 1]) // 2
        split = errors[middles[:, 1], middles[:, 0]] > tolerance
        finished.append(open_triangles[~split])
        (a, b, apex), middles = open_triangles[split].transpose(1, 0, 2), middles[split]
        open_triangles = np.concatenate([np.stack([apex, a, middles], 1), np.stack([b, apex, middles], 1)])
    # Corners in the padding are pulled in to the border, which keeps shared edges shared.
    return np.minimum(np.concatenate([*finished, open_triangles]), [width - 1, height - 1])


def _midpoint_errors(grid: np.ndarray) -> np.ndarray:
    """At each long side's midpoint, the worst error of leaving it, or any smaller one under it, unsplit."""
    values, errors = np.pad(grid, _TILE), np.zeros(np.add(grid.shape, 2 * _TILE), np.float32)

    def update(
        row: int, column: int, half: int, ends: list[tuple[int, int]], below: list[tuple[int, int]]
    ) -> None:
        def at(array: np.ndarray, down: int = 0, across: int = 0) -> np.ndarray:
            rows = slice(_TILE + row + down, _TILE + grid.shape[0] + down, 2 * half)
            return array[rows, _TILE + column + across : _TILE + grid.shape[1] + across : 2 * half]

        misses = [np.abs(at(values) - (at(values, y, x) + at(values, -y, -x)) / 2) for y, x in ends]
        relative = np.max(misses, axis=0) / np.maximum(at(values), 1)
        at(errors)[:] = np.max([relative, *(at(errors, y, x) for y, x in below)], axis=0)

    for half in (2**level for level in range(int(np.log2(_TILE)))):
        diagonal = [(y * (half // 2), x * (half // 2)) for y in (-1, 1) for x in (-1, 1)]
        update(0, half, half, [(0, half)], diagonal)
        update(half, 0, half, [(half, 0)], diagonal)
        update(
            half, half, half, [(half, half), (half, -half)], [(0, half), (0, -half), (half, 0), (-half, 0)]
        )
    return errors[_TILE:-_TILE, _TILE:-_TILE]
