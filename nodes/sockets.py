"""The pack's socket types and menu categories. Use them like core's: `FlowIO.Input("flow")`."""

from comfy_api.latest import io

FlowIO = io.Custom("DYNAVID_FLOW")
"""A motion wire: read it with `motion.as_flow`, and make one with `motion.to_wire`."""
CameraIO = io.Custom("DYNAVID_CAMERA")
"""A bare `CameraPath`."""
BranchIO = io.Custom("DYNAVID_BRANCH")
"""A `host.branch.LoadedBranch`."""

GENERATE_CATEGORY = "DynaVid"
LOADER_CATEGORY = "DynaVid/loaders"
CAMERA_CATEGORY = "DynaVid/camera"
SCENE_CATEGORY = "DynaVid/scene"
FLOW_CATEGORY = "DynaVid/flow"
GUIDE_CATEGORY = "DynaVid/guides"
