"""Where a scene's surface points really go, found by ray casting, with no use of its flow."""

import numpy as np

_SKY = 1e7


def true_tracks(scene, camera, clip, depth, starts):
    """([T, N, 2] pixels, visible [T, N] by the rendered depth) for [N, 2] points of frame 0."""
    lenses = camera.pixel_intrinsics(clip.width, clip.height)
    rays = np.c_[(starts - lenses[0, 2:]) / lenses[0, :2], np.ones(len(starts))] @ camera.rotations[0].T
    eye = camera.centres[0]
    reach = np.minimum(depth[0][tuple(starts.astype(int).T[::-1])], _SKY)
    world = np.tile(eye + reach[:, None] * rays, (clip.frames, 1, 1))
    for shape in scene.shapes:
        if shape.motion is not None:
            _carry(world, shape.vertices_at(clip.times), shape.mesh.triangles, eye, rays, reach)

    local = (world - camera.centres[:, None]) @ camera.rotations
    z = local[..., 2]
    pixels = local[..., :2] / z[..., None] * lenses[:, None, :2] + lenses[:, None, 2:]
    size = np.array([clip.width, clip.height])
    inside = (z > 0) & ((pixels >= 0) & (pixels < size)).all(axis=2)
    # Depth is known only at pixel centres, so a point is compared with the four around it.
    around = np.floor(pixels[:, :, None] - 0.5) + np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    columns, rows = np.moveaxis(around.clip(0, size - 1).astype(int), -1, 0)
    farthest = depth[np.arange(clip.frames)[:, None, None], rows, columns].max(axis=2)
    return pixels, inside & (z <= 1.005 * farthest)


def _carry(world, vertices, triangles, eye, rays, reach):
    """Move the points that lie on this shape with their triangles."""
    corners = vertices[0][triangles] - eye
    # A ray's weights on a triangle's corners are its dot products with the opposite edges' planes.
    planes = np.cross(np.roll(corners, -1, axis=1), np.roll(corners, -2, axis=1))
    weights = np.einsum("nk,fck->nfc", rays, planes, optimize=True)
    total = weights.sum(axis=2) + 1e-30
    weights /= total[..., None]
    distance = np.linalg.det(corners) / total
    hits = (weights >= -1e-6).all(axis=2) & np.isclose(distance, reach[:, None], rtol=1e-3)
    for point in np.flatnonzero(hits.any(axis=1)):
        face = hits[point].argmax()
        world[:, point] = weights[point, face] @ vertices[:, triangles[face]]
