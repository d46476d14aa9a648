"""Dense flow from a few point tracks: an object dragged across a still background."""

import numpy as np

from ..clip import Clip
from ..errors import DynaVidError
from ..limits import MAX_SIDE, check_limit
from ..parallel import for_each_frame
from ..pictures import cover
from ..progress import Progress, no_progress
from .chain import pick, pixel_grid
from .edit import Box
from .field import Flow

MAX_TRACKS = 4096
MAX_OBJECTS = 64
# Without a mask, each track drags a disc whose radius is this share of the shorter side.
DISC_SHARE = 0.08
# The deformation is smooth, so it is solved on a grid of about this many nodes a side.
_NODES = 48


def drag_flow(
    tracks: np.ndarray,
    width: int,
    height: int,
    fps: float = 24.0,
    mask: np.ndarray | None = None,
    visible: np.ndarray | None = None,
    progress: Progress = no_progress,
) -> Flow:
    """Move each separate part of a first-frame mask [h, w] with the tracks [T, N, 2] that start nearest.

    One track slides its part; two also turn and resize it; more bend it, by moving least squares
    (Schaefer et al. 2006). Tracks are in pixels, and are left out of the steps where `visible` is False.
    """
    import cv2

    if tracks.ndim != 3 or tracks.shape[2] != 2 or len(tracks) < 2 or not tracks.shape[1]:
        raise DynaVidError(f"Tracks of shape {list(tracks.shape)} are not [frames, points, 2] over 2 frames.")
    clip = Clip(width, height, len(tracks), fps)
    check_limit("The track count", tracks.shape[1], MAX_TRACKS, "Use fewer tracks.")
    if not (np.abs(tracks) < 16 * MAX_SIDE).all():
        raise DynaVidError("The tracks hold NaN or huge positions. Give every point a place in every frame.")
    if visible is not None and visible.shape not in (tracks.shape[:2], (clip.frames, 1)):
        raise DynaVidError(f"Visibility {list(visible.shape)} does not fit tracks {list(tracks.shape)}.")
    seen = np.broadcast_to(True if visible is None else visible.astype(bool), tracks.shape[:2])
    points = tracks.astype(np.float64) - 0.5
    objects = _objects(_painted(mask, points[0], clip), points[0])
    spacing = max(1, max(width, height) // _NODES)
    # Each node is the centre of a square of `spacing` pixels, and there is a ring of them beyond the frame.
    nodes = (pixel_grid(width // spacing + 3, height // spacing + 3).astype(np.float64) - 0.5) * spacing - 0.5
    vectors = np.zeros((clip.frames - 1, height, width, 2), np.float32)

    def moves(at: np.ndarray, own: np.ndarray, start: int, end: int) -> np.ndarray:
        usable = own[seen[start, own] & seen[end, own]]
        own = usable if len(usable) else own
        return _deform(at.reshape(-1, 2), points[start, own], points[end, own]).reshape(at.shape)

    def paint(t: int) -> None:
        for shape, box, own in objects:
            homes = nodes + moves(nodes, own, t, 0)
            near = _nodes_around(homes, box)
            if near is None:
                continue
            # The outermost nodes serve only to interpolate towards.
            target = vectors[t][
                tuple(slice(axis.start * spacing, (axis.stop - 2) * spacing) for axis in near)
            ]
            if target.size:
                inner = np.s_[spacing : spacing + target.shape[0], spacing : spacing + target.shape[1]]
                home, step = (
                    cv2.resize(coarse.astype(np.float32), None, fx=spacing, fy=spacing)[inner]
                    for coarse in (homes[near], moves(nodes[near], own, t, t + 1))
                )
                cv2.copyTo(step, cv2.remap(shape, home, None, cv2.INTER_NEAREST), target)

    for_each_frame(paint, len(vectors), progress)
    return Flow(vectors, fps)


def _nodes_around(homes: np.ndarray, box: Box) -> tuple[slice, slice] | None:
    """The (rows, columns) of the nodes round the cells that may have left `box`, and one ring more."""
    corners = np.stack([homes[:-1, :-1], homes[:-1, 1:], homes[1:, :-1], homes[1:, 1:]])
    low, high = np.subtract(box[:2], 1), np.add(box[:2], box[2:])
    rows, columns = np.nonzero(((corners.max(axis=0) >= low) & (corners.min(axis=0) <= high)).all(axis=2))
    if not len(rows):
        return None
    return np.s_[max(rows.min() - 1, 0) : rows.max() + 3, max(columns.min() - 1, 0) : columns.max() + 3]


def _painted(mask: np.ndarray | None, starts: np.ndarray, clip: Clip) -> np.ndarray:
    import cv2

    if mask is None:
        painted = np.zeros((clip.height, clip.width), np.uint8)
        for x, y in starts.round().astype(int).tolist():
            cv2.circle(painted, (x, y), round(DISC_SHARE * min(painted.shape)), 1, cv2.FILLED)
    else:
        painted = (cover(mask.astype(np.float32), clip.width, clip.height) > 0.5).view(np.uint8)
    if not painted.any():
        raise DynaVidError(
            f"There is nothing to drag in the {clip.width}x{clip.height} picture. "
            "Paint the object in the mask, and make the tracks for this size."
        )
    return painted


def _objects(painted: np.ndarray, starts: np.ndarray) -> list[tuple[np.ndarray, Box, np.ndarray]]:
    """(mask, its bounds, track numbers) for each part with tracks. Any other joins the nearest track's."""
    import cv2
    from scipy.ndimage import distance_transform_edt
    from scipy.spatial import KDTree

    _, parts, _, centres = cv2.connectedComponentsWithStats(painted)
    nearest_part = parts[
        tuple(distance_transform_edt(parts == 0, return_distances=False, return_indices=True))
    ]
    part_of_track = pick(nearest_part, starts)
    leaders = np.unique(part_of_track)
    check_limit("The count of dragged objects", len(leaders), MAX_OBJECTS, "Join some of them in the mask.")
    owner = np.concatenate([[0], part_of_track[KDTree(starts).query(centres[1:])[1]]])
    owner[leaders] = leaders
    owners = owner[parts]
    shapes = {part: (owners == part).view(np.uint8) for part in leaders}
    return [
        (shape, cv2.boundingRect(shape), np.flatnonzero(part_of_track == part))
        for part, shape in shapes.items()
    ]


def _deform(nodes: np.ndarray, before: np.ndarray, after: np.ndarray) -> np.ndarray:
    """[G, 2] moves: at each node, the similarity that best carries the nearby handles, in complex numbers."""
    from scipy.spatial.distance import cdist

    weights = 1 / (cdist(nodes, before, "sqeuclidean") + 1)
    weights /= weights.sum(axis=1, keepdims=True)
    node, handle, move = (
        np.ascontiguousarray(p).view(complex)[:, 0] for p in (nodes, before, after - before)
    )
    terms = np.stack([handle, move, handle.conj() * move, handle.conj() * handle], axis=1)
    centre, shift, product, square = (weights @ terms.view(float)).view(complex).T
    spread = square.real - np.abs(centre) ** 2
    twist = np.where(spread > 1e-4, (product - centre.conj() * shift) / np.maximum(spread, 1e-4), 0)
    moves = shift + twist * (node - centre)
    return np.stack([moves.real, moves.imag], axis=1)
