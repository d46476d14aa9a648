"""A training step on random weights: the real trainer's, and a plain accelerate loop's."""

import torch
from accelerate import Accelerator
from diffusers import WanVACETransformer3DModel

from dynavid_core.camera.moves import parse_move
from dynavid_core.headless.transformer import build_transformer, diffusers_config, wan_weights
from dynavid_core.model.checkpoint import save_checkpoint
from dynavid_core.model.key_names import to_diffusers
from dynavid_training.config import TrainConfig
from dynavid_training.data.store import CacheWriter
from dynavid_training.trainer import Trainer


def resized(config, **model):
    """The recipe with another model, at that model's size only."""
    settings = config.model_dump(exclude_defaults=True) | {"sizes": {}}
    return TrainConfig(**settings | {"model": config.model.model_dump() | model | {"half_size": False}})


def random_trainer(config, folder, device, **changes):
    """The recipe's trainer, on a random base and one random clip. `folder` keeps the bases for the next."""
    header, clip = config.model, config.model.trained_clip
    base = (
        folder / f"motion-{hash(header.latent_meaning(clip.width))}"
        if header.kind == "camera_branch"
        else "stock"
    )
    if not (folder / "transformer").exists():
        with device:
            torch.nn.Module.bfloat16(build_transformer(header)).save_pretrained(folder / "transformer")
    if base != "stock" and not base.exists():
        with device:
            weights = wan_weights(torch.nn.Module.bfloat16(build_transformer(header)))
        save_checkpoint(base, weights, header.model_copy(update={"kind": "motion", "branch": None}))
        del weights
    with CacheWriter(folder / "cache", header) as cache:
        latents = {part: torch.randn(clip.latent_shape) for part in ("video", "flow")}
        text, camera = (
            torch.randn(4, header.transformer.text_width),
            parse_move("orbit:90", clip.frames, clip.fps),
        )
        cache.add("random", clip, text=text, camera=camera, **latents)
    settings = config.model_dump(exclude_defaults=True) | {
        "base": base,
        "output": folder / "run",
        "samples": {},
    }
    settings |= {"datasets": [{"cache": folder / "cache"}], "branch_start": "copy"}
    settings["model"]["base_model"] = str(folder)
    return Trainer(TrainConfig(**settings | changes))


def vace_twin(model):
    """diffusers' VACE class, on the very tensors of a `ControlledTransformer`."""
    header = model.branch.header
    sizes = {"vace_layers": header.branch.layers, "vace_in_channels": header.branch.control_channels}
    with torch.device("meta"):
        twin = WanVACETransformer3DModel(**diffusers_config(header.transformer), **sizes)
    weights = wan_weights(model.base) | wan_weights(model.branch)
    renamed = {
        to_diffusers(key, vace_class=True): w for key, w in weights.items() if "camera_encoder" not in key
    }
    twin.load_state_dict(renamed, assign=True)
    twin.rope = model.base.rope
    return twin


def plain_loop(twin, config):
    """Returns a function that takes one optimiser step on a list of batches, and gives its loss."""
    for name, parameter in twin.named_parameters():
        parameter.requires_grad_("vace" in name)
    twin.enable_gradient_checkpointing()
    settings, learning = config.optimizer, [p for p in twin.parameters() if p.requires_grad]
    adamw = torch.optim.AdamW(learning, settings.learning_rate, weight_decay=settings.weight_decay)
    accelerator = Accelerator(cpu=True, gradient_accumulation_steps=config.batch_size)
    model, adamw = accelerator.prepare(twin.train(), adamw)

    def step(batches):
        total = 0.0
        for batch in batches:
            clean, noise, sigma, text, flow = map(
                batch.tensors.get, ("video", "noise", "sigma", "text", "flow")
            )
            with accelerator.accumulate(model):
                noisy = (1 - sigma) * clean + sigma * noise
                velocity = model(noisy, 1000 * sigma, text, control_hidden_states=flow).sample
                loss = torch.nn.functional.mse_loss(velocity, noise - clean)
                accelerator.backward(loss)
                if accelerator.sync_gradients:
                    accelerator.clip_grad_norm_(learning, settings.clip_norm)
                adamw.step()
                adamw.zero_grad()
            total += loss.item() / len(batches)
        return total

    return step
