"""Wan's parameter names, which our files and ComfyUI use, against diffusers' names."""

import re

_IN_BLOCK = {
    **{
        f"{wan}.{short}": f"{diffusers}.{long}"
        for wan, diffusers in (("self_attn", "attn1"), ("cross_attn", "attn2"))
        for short, long in (
            ("q", "to_q"),
            ("k", "to_k"),
            ("v", "to_v"),
            ("o", "to_out.0"),
            ("norm_q", "norm_q"),
            ("norm_k", "norm_k"),
        )
    },
    "norm3": "norm2",
    "ffn.0": "ffn.net.0.proj",
    "ffn.2": "ffn.net.2",
    "modulation": "scale_shift_table",
}
_OUTSIDE_BLOCKS = {
    "time_embedding.0": "condition_embedder.time_embedder.linear_1",
    "time_embedding.2": "condition_embedder.time_embedder.linear_2",
    "time_projection.1": "condition_embedder.time_proj",
    "text_embedding.0": "condition_embedder.text_embedder.linear_1",
    "text_embedding.2": "condition_embedder.text_embedder.linear_2",
    "head.head": "proj_out",
    "head.modulation": "scale_shift_table",
}
# Our branch keeps these two names in both hosts; only diffusers' own VACE class differs.
_VACE_CLASS = {"before_proj": "proj_in", "after_proj": "proj_out"}
_BLOCK_KEY = re.compile(r"((?:vace_)?blocks\.\d+\.)?(.*)")


def to_diffusers(key: str, vace_class: bool = False) -> str:
    """`vace_class` gives the names of `WanVACETransformer3DModel` instead of `ControlBranch`'s."""
    return _rename(key, _IN_BLOCK | (_VACE_CLASS if vace_class else {}), _OUTSIDE_BLOCKS)


def to_wan(key: str) -> str:
    """From any of diffusers' names, its VACE class's included."""
    return _rename(key, _inverse(_IN_BLOCK | _VACE_CLASS), _inverse(_OUTSIDE_BLOCKS))


def _inverse(names: dict[str, str]) -> dict[str, str]:
    return {new: old for old, new in names.items()}


def _rename(key: str, in_block: dict[str, str], outside_blocks: dict[str, str]) -> str:
    match = _BLOCK_KEY.fullmatch(key)
    assert match is not None
    block, rest = match.groups("")
    for old, new in (in_block if block else outside_blocks).items():
        if rest == old or rest.startswith(f"{old}."):
            return block + new + rest.removeprefix(old)
    return key
