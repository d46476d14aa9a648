import struct
from fractions import Fraction

import av
import numpy as np
import pytest

from dynavid_core import video
from dynavid_core.errors import DynaVidError
from dynavid_core.flow.from_video import video_flow
from support.motion import sliding_frames


def write_timed(path, frames, milliseconds, **metadata):
    with av.open(path, "w") as box:
        box.metadata.update(metadata)
        stream = box.add_stream("libx264", rate=25, options={"crf": "10", "g": "10"})
        context = stream.codec_context
        context.height, context.width, context.time_base = *frames.shape[1:3], Fraction(1, 1000)
        for picture, time in zip(frames, milliseconds, strict=True):
            frame = av.VideoFrame.from_ndarray(picture, "rgb24")
            frame.pts = time
            box.mux(stream.encode(frame))
        box.mux(stream.encode())


def test_colours_count_and_rate_survive_a_round_trip(tmp_path):
    colours = np.uint8([[255, 0, 0], [0, 200, 40], [30, 60, 250], [128, 128, 128], [0, 0, 0]])
    path = tmp_path / "clip \N{SNOWMAN} 100%d.mp4"
    video.write_video(path, np.broadcast_to(colours[:, None, None], (5, 33, 47, 3)), 30000 / 1001)
    frames, fps = video.read_video(path)
    assert (frames.shape, fps) == ((5, 34, 48, 3), pytest.approx(29.97, abs=1e-3))
    np.testing.assert_allclose(frames[:, 16, 24], colours, atol=4)


@pytest.mark.parametrize(
    ("matrix", "shown"),
    [
        ((0, 1, -1, 0), lambda p: np.rot90(p, -1)),
        ((0, -1, 1, 0), np.rot90),
        ((-1, 0, 0, -1), lambda p: p[::-1, ::-1]),
        ((-1, 0, 0, 1), lambda p: p[:, ::-1]),
        ((0, 1, 1, 0), lambda p: p.swapaxes(0, 1)),
    ],
)
def test_phone_video_is_turned_upright(tmp_path, matrix, shown):
    """MP4 shows the stored point (x, y) at (a x + c y, b x + d y)."""
    path, stored = tmp_path / "phone.mp4", sliding_frames(2, (3, 1))
    video.write_video(path, stored, 30)
    data = bytearray(path.read_bytes())
    a, b, c, d = (value * 65536 for value in matrix)
    struct.pack_into(">5i", data, data.rindex(b"tkhd") + 44, a, b, 0, c, d)
    path.write_bytes(data)
    assert np.abs(video.read_video(path)[0][0].astype(int) - shown(stored[0])).mean() < 6
    expected = np.array([3, 1]) @ np.reshape(matrix, (2, 2))
    np.testing.assert_allclose(np.median(video_flow(path).vectors, axis=(0, 1, 2)), expected, atol=0.1)


def test_a_variable_rate_is_evened_out_by_time(tmp_path):
    kept = [0, 1, 2, 4, 6, 7, 8]
    write_timed(tmp_path / "vfr.mkv", sliding_frames(9, (2, 0))[kept], [40 * t for t in kept])
    flow = video_flow(tmp_path / "vfr.mkv", fps=25)
    np.testing.assert_allclose(np.median(flow.vectors, axis=(1, 2)), [[2, 0]] * 8, atol=0.1)


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".ts"])
def test_a_late_start_gives_the_right_frame(tmp_path, suffix):
    path, levels = tmp_path / f"ramp{suffix}", np.arange(100, dtype=np.uint8) * 2 + 20
    write_timed(path, np.tile(levels[:, None, None, None], (1, 32, 32, 3)), range(0, 10_000, 100))
    frames, _ = video.read_video(path, start=7.3, max_frames=2)
    np.testing.assert_allclose(
        frames.mean(axis=(1, 2, 3)), video.read_video(path)[0][73:75].mean(axis=(1, 2, 3))
    )
    with pytest.raises(DynaVidError, match="before the start"):
        video.read_video(path, start=11)


def test_what_is_not_a_whole_video_is_refused(tmp_path):
    video.write_video(tmp_path / "good.mp4", sliding_frames(3, (1, 0)), 24)
    (tmp_path / "cut.mp4").write_bytes((tmp_path / "good.mp4").read_bytes()[:-900])
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile good.mp4\n")
    (tmp_path / "empty.mp4").touch()
    for name in ("cut.mp4", "list.mp4", "empty.mp4"):
        with pytest.raises(DynaVidError, match=name):
            video.read_video(tmp_path / name)


def test_a_failed_write_leaves_nothing(tmp_path):
    def frames():
        yield from sliding_frames(2, (1, 0))
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        video.write_video(tmp_path / "out.mp4", frames(), 24)
    with pytest.raises(DynaVidError, match="not a video name"):
        video.check_video_name(tmp_path / "out.txt")
    assert list(tmp_path.iterdir()) == []
