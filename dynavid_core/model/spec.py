"""What a checkpoint is: its architecture, and every setting that its weights depend on."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveFloat, PositiveInt, model_validator

from ..clip import LATENT_CHANNELS, SPACE_STRIDE, Clip
from ..flow.colors import PAPER_SCALE, CodeName, ColorCode

FORMAT_VERSION = 1
WAN_BASE_MODEL = "Wan-AI/Wan2.2-TI2V-5B-Diffusers"
MINI_BASE_MODEL = "mini"
CAMERA_CHANNELS = 384
NORM_EPS = 1e-6

Kind = Literal["motion", "motion_lora", "video", "camera_branch", "flow_branch"]
KIND_NAMES: dict[Kind, str] = {
    "motion": "motion model",
    "motion_lora": "motion LoRA",
    "video": "video model",
    "camera_branch": "camera branch",
    "flow_branch": "flow branch",
}


class Strict(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class TransformerSpec(Strict):
    """A Wan transformer's sizes. The defaults are Wan2.2-5B's."""

    width: int = Field(default=3072, gt=0, le=16384)
    heads: PositiveInt = 24
    ffn_width: int = Field(default=14336, gt=0, le=65536)
    layers: int = Field(default=30, gt=0, le=256)
    text_width: PositiveInt = 4096
    text_tokens: int = Field(default=512, gt=0, le=4096)
    frequency_width: PositiveInt = 256
    patch: Literal[1, 2] = 2
    position_code: bool = False
    """Mini only: see `position_code.py`."""

    @property
    def side_multiple(self) -> int:
        return SPACE_STRIDE * self.patch


class BranchSpec(Strict):
    layers: tuple[NonNegativeInt, ...] = Field(default=tuple(range(0, 30, 3)), min_length=1)
    """The base block after which each branch block's output is added."""
    control_channels: int = Field(default=LATENT_CHANNELS, gt=0, le=4096)
    ray_cell: int = Field(default=SPACE_STRIDE, gt=0, le=SPACE_STRIDE)
    """Camera branch: rays along each side of a latent cell. 16 is one ray per pixel."""


def spread_layers(blocks: int, base_layers: int) -> tuple[int, ...]:
    """Evenly spaced injection layers: 0, 3, ..., 27 for 10 blocks on 30."""
    return tuple(n * base_layers // blocks for n in range(blocks))


class Header(Strict):
    """Stored as JSON in each checkpoint's metadata. The defaults describe our 5B recipes."""

    format: int = FORMAT_VERSION
    kind: Kind
    weights_id: str = ""
    """A fingerprint of this file's weights, set when it is saved."""
    base_id: str | None = None
    """The `weights_id` of the transformer under this branch or LoRA. None: the stock base model."""
    base_model: str = WAN_BASE_MODEL
    """Where the VAE, text encoder and stock transformer come from: a hub id, a folder, or "mini"."""
    codec: Literal["wan2.2", "mini"] = "wan2.2"
    transformer: TransformerSpec = TransformerSpec()
    branch: BranchSpec | None = None

    width: PositiveInt = 1280
    height: PositiveInt = 704
    frames: PositiveInt = 121
    fps: PositiveFloat = 24.0
    half_size: bool = False
    """Also trained at half the width and height, where stage 1 costs about a sixth."""

    color_code: CodeName = "wide"
    flow_scale: PositiveFloat = PAPER_SCALE
    scale_follows_width: bool = True
    first_slot: Literal["zero", "copy"] = "zero"
    """What pads the T-1 flow fields to T pictures, at the front."""
    subject_distance: PositiveFloat = 4.0
    """Camera branch: the usual distance to the subject, in the unit of its training poses."""

    shift: PositiveFloat = 5.0
    control_cutoff: float = Field(default=0.0, ge=0, le=1)
    """The branch runs while sigma is at least this."""
    steps: PositiveInt = 50
    cfg: float = Field(default=5.0, ge=1)

    @model_validator(mode="after")
    def _check_branch(self) -> "Header":
        if (self.branch is not None) != self.kind.endswith("_branch"):
            raise ValueError(f"a {self.name} must {'not ' if self.branch else ''}describe a branch")
        if self.branch is not None:
            layers = list(self.branch.layers)
            if layers != sorted(set(layers)) or layers[-1] >= self.transformer.layers:
                raise ValueError(
                    f"branch layers {layers} must rise, and stay below {self.transformer.layers}"
                )
        return self

    @property
    def name(self) -> str:
        return KIND_NAMES[self.kind]

    @property
    def branch_spec(self) -> BranchSpec:
        assert self.branch is not None, f"a {self.name} has no branch"
        return self.branch

    @property
    def trained_clip(self) -> Clip:
        return Clip(self.width, self.height, self.frames, self.fps)

    def clip(self, width: int = 0, height: int = 0, frames: int = 0) -> Clip:
        """A clip that this model can sample. Each 0 stands for the value it was trained at."""
        clip = Clip(width or self.width, height or self.height, frames or self.frames, self.fps)
        clip.check_fits(self.transformer.side_multiple)
        return clip

    def code_at(self, width: int) -> ColorCode:
        """The colour code of flow pictures this wide."""
        growth = width / self.width if self.scale_follows_width else 1.0
        return ColorCode(self.color_code, self.flow_scale * growth)

    def latent_meaning(self, width: int) -> tuple[object, ...]:
        """Where two headers agree on this, one's flow latent is the other's, with no re-encoding."""
        return self.codec, self.code_at(width), self.first_slot, self.fps
