"""OUT.json FILE...: each file posed by Blender's own importer, in the file's axes and unit.

A BVH gives its joints at every 7th frame. A glTF gives its vertices at every 7th frame of 24 a second.
"""

import json
import sys
from pathlib import Path

import bpy


def y_up(point):
    return [point.x, point.z, -point.y]


def joints():
    rig = bpy.context.object
    return {bone.name: y_up(rig.matrix_world @ bone.head) for bone in rig.pose.bones}


def vertices():
    graph = bpy.context.evaluated_depsgraph_get()
    shown = [item.evaluated_get(graph) for item in bpy.context.visible_objects if item.type == "MESH"]
    return [y_up(item.matrix_world @ vertex.co) for item in shown for vertex in item.data.vertices]


poses = {}
for path in map(Path, sys.argv[2:]):
    bpy.ops.wm.read_factory_settings(use_empty=True)
    if path.suffix == ".bvh":
        bpy.ops.import_anim.bvh(filepath=str(path), frame_start=1)
    else:
        bpy.ops.import_scene.gltf(filepath=str(path), disable_bone_shape=True)
    poses[path.name] = {}
    first = int(path.suffix == ".bvh")
    for frame in range(0, int(max(action.frame_range[1] for action in bpy.data.actions)) + 1 - first, 7):
        bpy.context.scene.frame_set(first + frame)
        poses[path.name][frame] = joints() if path.suffix == ".bvh" else vertices()
Path(sys.argv[1]).write_text(json.dumps(poses), encoding="utf-8")
