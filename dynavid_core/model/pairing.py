"""Which checkpoints belong together. Both hosts refuse a wrong pair here, before any sampling."""

from ..errors import DynaVidError
from .spec import KIND_NAMES, Header, Kind


def check_kind(header: Header, wanted: Kind) -> None:
    if header.kind != wanted:
        name = KIND_NAMES[wanted]
        raise DynaVidError(f"A {name} is needed here, but this is a {header.name}. Load the {name} instead.")


def check_motion_model(model: Header | None) -> Header:
    """Stage 1's header. `None` is a model without one, such as stock Wan."""
    if model is None or model.kind not in ("motion", "motion_lora"):
        found = f"a {model.name}" if model else "a stock model, which draws pictures and not flow"
        raise DynaVidError(f"Stage 1 needs a DynaVid motion model or motion LoRA, but was given {found}.")
    return model


def check_branch_base(branch: Header, model: Header | None) -> None:
    """A branch works only on the transformer that it was trained on."""
    if branch.kind == "camera_branch":
        check_motion_model(model)
    elif model is not None and model.kind != "video":
        raise DynaVidError(
            f"The flow branch steers a video model, but was given a {model.name}. "
            "Connect the video model; the motion model belongs to stage 1."
        )
    model_id = model.weights_id if model else None
    if branch.base_id != model_id:
        raise DynaVidError(
            f"This {branch.name} was trained on {_describe(branch.base_id)}, not on {_describe(model_id)}. "
            "Load the model that was exported with it."
        )


def _describe(weights_id: str | None) -> str:
    return f"the model with id {weights_id}" if weights_id else "the stock base model"
