import numpy as np
import pytest
import torch

from dynavid_core.flow.files import write_flow
from support.motion import sliding_frames, square_flow, steady_flow


@pytest.mark.parametrize("kind", ["safetensors", "npy", "flo", "exr"])
def test_what_is_saved_loads_again_and_is_never_overwritten(comfy, kind):
    graph, saved = comfy.graph(), []
    node = graph.add("SaveFlow", filename_prefix=f"flows/{kind}", format=kind)
    flows = square_flow()[0], square_flow(square=(1, 1))[0]
    for flow in flows:
        node.set(flow=graph.give(flow))
        saved.append(graph.run().files(node)[0].relative_to(comfy.output))
    for flow, name in zip(flows, saved, strict=True):
        (comfy.input / name.parent).mkdir(parents=True, exist_ok=True)
        for file in (comfy.output / name.parent).glob(f"*.{kind}"):
            (comfy.input / name.parent / file.name).write_bytes(file.read_bytes())
        graph = comfy.graph()
        loader = graph.add("LoadFlow", file=name.as_posix(), sequence=kind in ("flo", "exr"))
        np.testing.assert_array_equal(graph.run(loader).values[0].vectors, flow.vectors)


def test_a_sequence_is_read_again_when_a_later_file_changes(comfy):
    files = write_flow(comfy.input / "take" / "v.####.flo", steady_flow(4, (1, 0)))
    graph = comfy.graph()
    node = graph.add("LoadFlow", file="take/v.0000.flo")
    assert "turn `sequence` on" in graph.run(node).text(node)
    assert graph.run(node.set(sequence=True)).values[0].clip.frames == 4
    write_flow(files[2], steady_flow(2, (5, 0)))
    assert graph.run(node).values[0].vectors[:, 0, 0, 0].tolist() == [1, 1, 5]
    assert graph.run(node.set(file="take/", max_length=3)).values[0].clip.frames == 3


def test_the_frames_catch_a_flipped_axis(comfy):
    write_flow(comfy.input / "y_up.npy", steady_flow(3, (2, 3), 160, 128))
    graph = comfy.graph()
    frames = graph.give(torch.from_numpy(sliding_frames(3, (2, -3))) / 255)
    node = graph.add("LoadFlow", file="y_up.npy", frames=frames)
    assert "u,-v" in graph.refusal(node)
    assert "Warp error" in graph.run(node.set(channels="u,-v")).text(node)
