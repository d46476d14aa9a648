"""Dense flow from a few point tracks: an object dragged across a still background."""

import numpy as np

from ..clip import Clip
from ..errors import DynaVidError
from ..limits import MAX_SIDE, check_limit
from ..pictures import cover
from ..progress import Progress, no_progress
from .chain import pick, pixel_grid
from .edit import stacked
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
    nodes = pixel_grid(width // spacing + 2, height // spacing + 2).astype(np.float64) * spacing
    grid, enlarge = pixel_grid(width, height), np.eye(2, 3) * spacing

    def displacement(own: np.ndarray, start: int, end: int) -> np.ndarray:
        usable = own[seen[start, own] & seen[end, own]]
        own = usable if len(usable) else own
        moves = _deform(nodes.reshape(-1, 2), points[start, own], points[end, own])
        return cv2.warpAffine(moves.reshape(nodes.shape).astype(np.float32), enlarge, (width, height))

    def field(t: int) -> np.ndarray:
        vectors = np.zeros((height, width, 2), np.float32)
        for shape, own in objects:
            inside = cv2.remap(shape, grid + displacement(own, t, 0), None, cv2.INTER_NEAREST)
            cv2.copyTo(displacement(own, t, t + 1), inside, vectors)
        return vectors

    return Flow(stacked(field, (clip.frames - 1, height, width, 2), np.float32, progress), fps)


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


def _objects(painted: np.ndarray, starts: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
    """(mask, track numbers) for each part that has tracks. A part that has none joins the nearest track's."""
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
    return [((owners == part).view(np.uint8), np.flatnonzero(part_of_track == part)) for part in leaders]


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
