"""Camera files. Each format's conventions are converted here, once."""

from .columns import ROTATION_ORDERS
from .identify import describe_camera, describe_camera_file, is_camera_file
from .read import SUFFIXES, CameraFile, files_read, read_camera, read_camera_file
from .write import write_camera

__all__ = [
    "ROTATION_ORDERS",
    "SUFFIXES",
    "CameraFile",
    "describe_camera",
    "describe_camera_file",
    "files_read",
    "is_camera_file",
    "read_camera",
    "read_camera_file",
    "write_camera",
]
