"""FOLDER FRAMES: writes scene.glb, passes.exr of its frame 2, and Cycles' CPU seconds per frame."""

import math
import random
import sys
import time
from pathlib import Path

import bpy

folder, frames = Path(sys.argv[1]), int(sys.argv[2])
random.seed(0)
bpy.ops.wm.read_factory_settings(use_empty=True)
scene = bpy.context.scene
scene.frame_start, scene.frame_end, scene.render.fps = 0, frames - 1, 24


def animate(owner, name, first, last):
    for frame, value in ((0, first), (frames - 1, last)):
        setattr(owner, name, value)
        owner.keyframe_insert(name, frame=frame)


# 20 spheres of 5,120 triangles, which tumble and drift. Every other one also changes its shape.
bpy.ops.mesh.primitive_plane_add(size=80)
for number in range(20):
    place = (random.uniform(-6, 6), random.uniform(-3, 6), random.uniform(1, 3))
    bpy.ops.mesh.primitive_ico_sphere_add(subdivisions=5, radius=random.uniform(0.6, 1.2))
    ball = bpy.context.object
    bpy.ops.object.shade_smooth()
    animate(ball, "location", place, [value + random.uniform(-1, 1) for value in place])
    animate(ball, "rotation_euler", (0, 0, 0), [random.uniform(-2, 2) for _ in range(3)])
    if number % 2:
        ball.shape_key_add()
        dented = ball.shape_key_add()
        for point in dented.data:
            point.co *= 1 + 0.25 * math.sin(6 * point.co.z)
        animate(dented, "value", 0, 1)
bpy.ops.object.camera_add()
scene.camera = bpy.context.object
scene.camera.data.lens = 28
animate(scene.camera, "location", (-3, -11, 4), (3, -10, 3))
animate(scene.camera, "rotation_euler", (1.3, 0, -0.25), (1.4, 0.1, 0.25))

scene.render.resolution_x, scene.render.resolution_y = 1280, 704
bpy.ops.export_scene.gltf(filepath=str(folder / "scene.glb"), export_cameras=True)

# Cycles at its fastest: one sample, no bounces, no shader, and its scene kept between frames.
scene.render.engine, scene.render.use_persistent_data = "CYCLES", True
scene.render.threads_mode, scene.render.threads = "FIXED", 1
scene.render.use_compositing = scene.render.use_sequencer = False
cycles, layer = scene.cycles, scene.view_layers[0]
cycles.samples, cycles.max_bounces, cycles.filter_width = 1, 0, 0.01
cycles.use_denoising = cycles.use_adaptive_sampling = False
layer.use_pass_vector = layer.use_pass_z = True
layer.material_override = bpy.data.materials.new("no shader")
layer.material_override.node_tree.nodes.clear()
settings = scene.render.image_settings
settings.media_type, settings.color_depth = "MULTI_LAYER_IMAGE", "32"

seconds = []
for frame in range(1, 7):
    start = time.process_time()
    scene.frame_set(frame)
    bpy.ops.render.render()
    seconds.append(time.process_time() - start)
    if frame == 2:
        bpy.data.images["Render Result"].save_render(str(folder / "passes.exr"))
(folder / "seconds.txt").write_text(str(min(seconds)), encoding="utf-8")
