import pytest
import torch
from diffusers import WanVACETransformer3DModel

from dynavid_core.headless.transformer import (
    ControlledTransformer,
    build_branch,
    build_transformer,
    diffusers_config,
    load_module,
    wan_weights,
)
from dynavid_core.model.key_names import to_diffusers
from dynavid_core.model.spec import BranchSpec, Header, spread_layers
from support.random_models import TINY, save_random, tiny_header


@pytest.mark.parametrize(
    ("kind", "blocks", "channels", "keys", "parameters"),
    [
        ("motion", 0, 0, 825, 4_999_787_712),
        ("camera_branch", 10, 384, 1127 - 825, 1_745_131_520 + 1_478_016),
        ("flow_branch", 10, 48, 1119 - 825, 1_741_002_752),
        ("flow_branch", 6, 48, 1003 - 825, 1_048_614_912),
    ],
)
def test_full_size_models_have_the_papers_counts(kind, blocks, channels, keys, parameters):
    branch = BranchSpec(layers=spread_layers(blocks, 30), control_channels=channels) if blocks else None
    with torch.device("meta"):
        weights = wan_weights(
            (build_branch if blocks else build_transformer)(Header(kind=kind, branch=branch))
        )
    assert (len(weights), sum(weight.numel() for weight in weights.values())) == (keys, parameters)


@pytest.mark.parametrize("blocks", [6, 10])
@torch.no_grad()
def test_the_branch_equals_diffusers_vace(tmp_path, blocks):
    spec, layers = TINY.model_copy(update={"layers": 30}), spread_layers(blocks, 30)
    paths = tmp_path / "base.safetensors", tmp_path / "branch.safetensors"
    _, base = save_random(paths[0], tiny_header("video", transformer=spec))
    _, branch = save_random(
        paths[1], tiny_header("flow_branch", transformer=spec, branch=BranchSpec(layers=layers)), seed=1
    )
    ours = ControlledTransformer(*(load_module(path)[1] for path in paths))
    theirs = WanVACETransformer3DModel(**diffusers_config(spec), vace_layers=layers, vace_in_channels=48)
    theirs.load_state_dict({to_diffusers(key, vace_class=True): w for key, w in (base | branch).items()})

    latents, control = torch.randn(2, 2, 48, 3, 4, 6)
    inputs = latents, torch.tensor([900.0, 250.0]), torch.randn(2, spec.text_tokens, spec.text_width)
    for strength in (1.0, 0.4):
        scales = torch.full((blocks,), strength)
        expected = theirs(*inputs, control_hidden_states=control, control_hidden_states_scale=scales).sample
        torch.testing.assert_close(ours(*inputs, control, strength), expected, atol=1e-4, rtol=0)
    assert ours(*inputs, control, 0).equal(ours.base(*inputs).sample)
    assert (ours(*inputs, control) - ours(*inputs)).abs().mean() > 0.01
