"""Small glTF and BVH files, written from their specifications."""

import base64
import json
import struct

import numpy as np
from scipy.spatial.transform import Rotation

from dynavid_core.scene.actions import ACTIONS
from dynavid_core.scene.body import Look
from dynavid_core.scene.performer import action_pose, human_skeleton

TRIANGLE = [[0, 0, 0], [1, 0, 0], [0, 1, 0]]
_TYPES = {1: "SCALAR", 2: "VEC2", 3: "VEC3", 4: "VEC4", 16: "MAT4"}
_COMPONENTS = {"i1": 5120, "u1": 5121, "i2": 5122, "u2": 5123, "u4": 5125, "f4": 5126}


class Gltf:
    """`add` appends to one of the file's lists and returns the index. `json` is open to any other change."""

    def __init__(self):
        self.json, self.data = {"asset": {"version": "2.0"}}, b""

    def add(self, kind, **fields):
        self.json.setdefault(kind, []).append(fields)
        return len(self.json[kind]) - 1

    def view(self, data, **fields):
        start, self.data = len(self.data), self.data + data + b"\0" * (-len(data) % 4)
        return self.add("bufferViews", buffer=0, byteOffset=start, byteLength=len(data), **fields)

    def accessor(self, values, dtype="f4", **fields):
        values = np.array(values, dtype).reshape(len(values), -1)
        layout = {"componentType": _COMPONENTS[dtype], "count": len(values), "type": _TYPES[values.shape[1]]}
        return self.add("accessors", bufferView=self.view(values.tobytes()), **layout, **fields)

    def mesh(self, vertices=TRIANGLE, attributes=None, **fields):
        attributes = {"POSITION": self.accessor(vertices)} | (attributes or {})
        return self.add("meshes", primitives=[{"attributes": attributes, **fields}])

    def camera(self, yfov=0.8, **node):
        lens = self.add("cameras", type="perspective", perspective={"yfov": yfov, "aspectRatio": 1.5})
        return self.add("nodes", camera=lens, **node)

    def animate(self, node, path, values, times=(0, 1), interpolation="LINEAR", name=None):
        """A clip of one channel. Without a node, `path` is a JSON pointer."""
        sampler = {"input": self.accessor(times), "output": self.accessor(values)}
        target = {"node": node, "path": path}
        if node is None:
            target = {"path": "pointer", "extensions": {"KHR_animation_pointer": {"pointer": path}}}
        samplers, channels = [sampler | {"interpolation": interpolation}], [{"sampler": 0, "target": target}]
        self.add("animations", name=name, samplers=samplers, channels=channels)

    def save(self, path, uri=None):
        """A .glb, or a .gltf whose buffer is embedded or lies at `uri`."""
        buffer = {"byteLength": len(self.data)}
        if path.suffix.lower() == ".gltf":
            buffer["uri"] = (
                uri or "data:application/octet-stream;base64," + base64.b64encode(self.data).decode()
            )
        text = json.dumps(self.json | {"buffers": [buffer]}).encode()
        if path.suffix.lower() == ".glb":
            text += b" " * (-len(text) % 4)
            chunks = struct.pack("<I4s", len(text), b"JSON") + text
            chunks += struct.pack("<I4s", len(self.data), b"BIN\0") + self.data
            text = struct.pack("<4sII", b"glTF", 2, 12 + len(chunks)) + chunks
        path.write_bytes(text)
        return path


def sliding_triangle():
    """One triangle that moves 2 units along x in a second."""
    gltf = Gltf()
    gltf.animate(gltf.add("nodes", mesh=gltf.mesh()), "translation", [[0, 0, 0], [2, 0, 0]], name="Slide")
    return gltf


def captured(action, times):
    """(skeleton, world matrices [N, J, 4, 4]) of a built-in action."""
    skeleton = human_skeleton(Look())
    return skeleton, action_pose(ACTIONS[action], skeleton, False, 1, 0)(times)


def bvh_text(action="cartwheel", fps=30, orders=("ZXY",), unit=100, z_up=False):
    """One cycle of an action as BVH. Joints take the rotation orders in turn."""
    times = np.arange(round(ACTIONS[action].duration * fps) + 1) / fps
    skeleton, world = captured(action, times)
    axes = Rotation.from_euler("x", 90 * z_up, degrees=True).as_matrix()
    lines, columns = ["HIERARCHY"], [world[:, 0, :3, 3] @ axes.T * unit]

    def write(joint, indent):
        parent, order = skeleton.parents[joint], orders[joint % len(orders)]
        turns = world[:, joint, :3, :3]
        local = turns if parent < 0 else world[:, parent, :3, :3].swapaxes(1, 2) @ turns
        # Off the exact right angles of the key poses, where Euler angles lock.
        local = Rotation.from_matrix(axes @ local @ axes.T) * Rotation.from_rotvec([1e-6, 2e-6, 3e-6])
        columns.append(local.as_euler(order, degrees=True))
        channels = [f"{axis}position" for axis in "XYZ" if parent < 0] + [f"{axis}rotation" for axis in order]
        offset = " ".join(f"{value:.6f}" for value in axes @ skeleton.offsets[joint] * unit)
        lines.append(f"{indent}{'ROOT' if parent < 0 else 'JOINT'} {skeleton.names[joint]}\n{indent}{{")
        lines.append(f"{indent}\tOFFSET {offset}\n{indent}\tCHANNELS {len(channels)} {' '.join(channels)}")
        children = [child for child, above in enumerate(skeleton.parents) if above == joint]
        for child in children:
            write(child, indent + "\t")
        lines.append(("" if children else f"{indent}\tEnd Site\n{{\nOFFSET 0 0 0\n}}\n") + indent + "}")

    write(0, "")
    lines += ["MOTION", f"Frames: {len(times)}", f"Frame Time: {1 / fps:.9f}"]
    lines += [" ".join(f"{value:.6f}" for value in row) for row in np.hstack(columns)]
    return "\n".join(lines) + "\n"
