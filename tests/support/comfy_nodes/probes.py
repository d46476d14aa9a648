"""Test-only nodes that look inside sampling."""

import gc
import sys
from collections import Counter

import comfy.patcher_extension
import numpy as np
import torch
from comfy.ldm.wan.model import WanAttentionBlock
from comfy_api.torch_helpers import set_torch_compile_wrapper
from comfy_extras.nodes_torch_compile import skip_torch_compile_dict
from server import PromptServer


class _Probe:
    FUNCTION = "run"
    CATEGORY = "tests"
    INPUTS = ()

    @classmethod
    def INPUT_TYPES(cls):
        return {"required": {name: ("*", {}) for name in cls.INPUTS}}


class TestStartCounting(_Probe):
    """Passes a model and a VAE through, and counts the work done until `TestCounts` runs."""

    INPUTS = ("model", "vae")
    RETURN_TYPES = ("MODEL", "VAE")
    counts = Counter()  # noqa: RUF012
    hook = None

    @classmethod
    def IS_CHANGED(cls, **_):
        return float("nan")

    def run(self, model, vae):
        counts = TestStartCounting.counts = Counter()

        def count_module(module, inputs):
            if isinstance(module, WanAttentionBlock):
                counts["branch blocks" if hasattr(module, "after_proj") else "base blocks"] += len(inputs[0])
            elif type(module).__name__ == "CameraEncoder":
                counts["camera frames"] += len(inputs[0])

        def note_estimate(executor, patcher, shape, *args, **kwargs):
            counts["memory estimate"] = patcher.model.memory_required(shape)
            counts["managed models"] = len(patcher.get_nested_additional_models())
            return executor(patcher, shape, *args, **kwargs)

        class CountingVae:
            def __getattr__(self, name):
                counts[name] += name in ("encode", "decode")
                return getattr(vae, name)

        TestStartCounting.hook = torch.nn.modules.module.register_module_forward_pre_hook(count_module)
        model = model.clone()
        model.add_wrapper(comfy.patcher_extension.WrappersMP.PREPARE_SAMPLING, note_estimate)
        return model, CountingVae()


class TestCounts(_Probe):
    INPUTS = ("after",)
    RETURN_TYPES = ("*",)

    def run(self, after):
        TestStartCounting.hook.remove()
        return (+TestStartCounting.counts,)


class TestNormalise(_Probe):
    INPUTS = ("model", "latent")
    RETURN_TYPES = ("LATENT",)

    def run(self, model, latent):
        return ({"samples": model.model.process_latent_in(latent["samples"])},)


class TestCompile(_Probe):
    """TorchCompileModel with a backend that needs no compiler. Dynamo's tracing and guards are the same."""

    INPUTS = ("model",)
    RETURN_TYPES = ("MODEL",)

    def run(self, model):
        model = model.clone()
        set_torch_compile_wrapper(model, "eager", options={"guard_filter_fn": skip_torch_compile_dict})
        return (model,)


class TestCacheWeight(_Probe):
    """The bytes that ComfyUI's RAM-pressure cache believes it frees by dropping a value."""

    INPUTS = ("value",)
    RETURN_TYPES = ("*",)

    def run(self, value):
        from comfy_execution.caching import CacheKeySetID, RAMPressureCache
        from execution import CacheEntry

        cache = RAMPressureCache(CacheKeySetID)
        cache.cache["key"] = CacheEntry(ui=None, outputs=[[value]])
        cache.used_generation["key"], cache.timestamps["key"] = -1, 0
        return (cache.ram_release(float("inf")),)


class TestWeightBytes(_Probe):
    """A MODEL's or a branch's weights, as bytes by dtype."""

    INPUTS = ("holder",)
    RETURN_TYPES = ("*",)

    def run(self, holder):
        sizes = Counter()
        for weight in getattr(holder, "patcher", holder).model.parameters():
            sizes[weight.dtype] += weight.nbytes
        return (sizes,)


class TestOffloadBranches(_Probe):
    """Has the memory manager push a model's branches out before sampling, as on a full GPU."""

    INPUTS = ("model",)
    RETURN_TYPES = ("MODEL",)

    def run(self, model):
        def starve(executor, patcher, *args, **kwargs):
            prepared = executor(patcher, *args, **kwargs)
            (branch,) = patcher.get_nested_additional_models()
            assert branch.partially_unload(branch.offload_device, 1e30) > 0.9 * branch.model_size()
            return prepared

        model = model.clone()
        model.add_wrapper(comfy.patcher_extension.WrappersMP.PREPARE_SAMPLING, starve)
        return (model,)


class TestLiveObjects(_Probe):
    """How many of the pack's large values, and of ComfyUI's model clones, are alive after a node."""

    INPUTS = ("after",)
    RETURN_TYPES = ("*",)

    def run(self, after):
        gc.collect()
        names = Counter(type(thing).__name__ for thing in gc.get_objects())
        return ({name: names[name] for name in ("Flow", "LatentMotion", "Control", "ModelPatcher")},)


class TestAfter(_Probe):
    """Holds a value back until another node has run, and what that node used has been freed."""

    INPUTS = ("value", "after")
    RETURN_TYPES = ("*",)

    def run(self, value, after):
        gc.collect()
        return (value,)


class TestFreeze(_Probe):
    """Keeps ComfyUI's periodic garbage collection, which takes half a second, out of timings."""

    RETURN_TYPES = ("*",)

    def run(self):
        return (gc.freeze(),)


class TestPan(_Probe):
    """A flow that is too large to send."""

    INPUTS = ("width", "height", "frames", "speed")
    RETURN_TYPES = ("*",)

    def run(self, width, height, frames, speed):
        from dynavid_core.flow.field import Flow
        from dynavid_nodes.motion import to_wire

        return (to_wire(Flow(np.full((frames - 1, height, width, 2), speed, np.float32))),)


class TestModulesAtStart(_Probe):
    RETURN_TYPES = ("*",)
    modules = frozenset()

    def run(self):
        return (self.modules,)


async def _note_modules(_app):
    TestModulesAtStart.modules = frozenset(sys.modules)


PromptServer.instance.app.on_startup.append(_note_modules)

NODE_CLASS_MAPPINGS = {probe.__name__: probe for probe in _Probe.__subclasses__()}
