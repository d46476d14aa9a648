import json

import pytest
import torch
from safetensors.torch import save_file

from dynavid_core.errors import DynaVidError
from dynavid_core.headless.transformer import load_module, wan_weights
from dynavid_core.model.checkpoint import HEADER_KEY, read_checkpoint, save_checkpoint
from dynavid_core.model.pairing import check_branch_base
from support.random_models import save_random, save_random_mini, tiny_header


@pytest.fixture
def path(tmp_path):
    return tmp_path / "branch.safetensors"


@pytest.mark.parametrize("kind", ["motion", "video", "camera_branch", "flow_branch"])
def test_every_kind_comes_back_whole(path, kind):
    stored, weights = save_random(path, tiny_header(kind))
    header, module = load_module(path)
    assert header == stored
    torch.testing.assert_close(wan_weights(module), weights, rtol=0, atol=0)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda weights: weights.pop("vace_blocks.1.after_proj.bias"), "is missing"),
        (lambda weights: weights.update(extra=torch.ones(1)), "extra is not expected"),
        (
            lambda weights: weights.update({"vace_patch_embedding.bias": torch.ones(3)}),
            r"is \[3\], not \[32\]",
        ),
    ],
)
def test_loading_is_strict(path, change, cause):
    header, weights = save_random(path, tiny_header("flow_branch"))
    change(weights)
    save_checkpoint(path, weights, header)
    with pytest.raises(DynaVidError, match=cause):
        load_module(path)


@pytest.mark.parametrize(
    ("header", "cause"),
    [
        (None, "no DynaVid header"),
        ("{", "damaged"),
        ("[1]", "damaged"),
        (json.dumps({"format": 1, "kind": "flow_branch"}), "must describe a branch"),
        (json.dumps({"format": 1, "kind": "video", "surprise": 1}), "surprise"),
        (json.dumps({"format": 2, "anything": 0}), "Update DynaVid"),
    ],
)
def test_a_bad_header_names_its_fault(path, header, cause):
    save_file({"weight": torch.ones(1)}, path, header and {HEADER_KEY: header})
    with pytest.raises(DynaVidError, match=cause):
        read_checkpoint(path)


def test_a_cut_download_and_a_pickle_are_refused(path):
    save_random(path, tiny_header("video"))
    path.write_bytes(path.read_bytes()[:-100])
    with pytest.raises(DynaVidError, match="not a whole safetensors file"):
        read_checkpoint(path)
    torch.save({"weight": torch.ones(1)}, path)
    with pytest.raises(DynaVidError, match="convert"):
        read_checkpoint(path)


def test_a_branch_takes_only_its_own_base(tmp_path):
    headers = save_random_mini(tmp_path)
    check_branch_base(headers["camera_branch"], headers["motion"])
    check_branch_base(headers["flow_branch"], headers["video"])
    other_motion, _ = save_random(tmp_path / "other.safetensors", tiny_header("motion"), seed=9)
    for branch, base, cause in [
        ("camera_branch", other_motion, "was trained on"),
        ("camera_branch", None, "stock model"),
        ("flow_branch", headers["motion"], "belongs to stage 1"),
        ("flow_branch", None, "not on the stock base model"),
    ]:
        with pytest.raises(DynaVidError, match=cause):
            check_branch_base(headers[branch], base)
