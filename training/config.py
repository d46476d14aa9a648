"""A training run's settings, as validated YAML or as a Python object."""

from pathlib import Path
from typing import Annotated, Any, Literal

import yaml
from pydantic import (
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from dynavid_core.clip import LATENT_CHANNELS, Clip, parse_size
from dynavid_core.errors import DynaVidError
from dynavid_core.mini import WEIGHTS_FOLDER
from dynavid_core.model.spec import MINI_BASE_MODEL, Header, Kind, Strict

CONFIGS = Path(__file__).parent / "configs"
BASE_KINDS: dict[Kind, Kind] = {"camera_branch": "motion", "flow_branch": "video"}

Share = Annotated[float, Field(ge=0, le=1)]
Beta = Annotated[float, Field(ge=0, lt=1)]


class DatasetConfig(Strict):
    cache: Path
    source: Path | None = None
    """What `dynavid-train cache` encodes: a folder from `ingest` or `build`, or in the authors' layout."""
    weight: PositiveFloat = 1.0
    """This dataset's part of every batch. Equal weights alternate, whatever the datasets' lengths."""
    cycle_percentile: float = Field(default=90.0, ge=0, le=100)
    """The cycle-consistency filter, for a source in the authors' layout. `ingest` has applied its own."""


class OptimizerConfig(Strict):
    name: Literal["adamw", "muon"] = "adamw"
    """Muon takes the blocks' matrices, and leaves the rest to AdamW."""
    learning_rate: PositiveFloat = 1e-5
    betas: tuple[Beta, Beta] = (0.9, 0.999)
    weight_decay: NonNegativeFloat = 1e-4
    clip_norm: PositiveFloat = 1.0
    warmup_steps: NonNegativeInt = 500
    warmup: Literal["linear", "log"] = "linear"
    schedule: Literal["constant", "cosine", "linear"] = "constant"
    decay_share: PositiveFloat = 1.0
    """The last share of the steps over which the rate falls to zero. Above 1, the run ends part-way down."""


class LoraConfig(Strict):
    rank: PositiveInt = 32
    alpha: PositiveFloat = 32.0


class SamplesConfig(Strict):
    every: NonNegativeInt = 0
    count: PositiveInt = 2
    steps: PositiveInt = 30


class TrainConfig(Strict):
    model: Header
    """The header of the checkpoint to be made. Its `kind` chooses the task."""
    output: Path
    datasets: tuple[DatasetConfig, ...] = Field(min_length=1)
    base: Literal["stock", "scratch"] | Path = Field("stock", union_mode="left_to_right")
    """The transformer to train or to build on: `model.base_model`'s, a new one, a checkpoint or a run."""
    branch_start: Literal["copy", "random"] | Path = Field("copy", union_mode="left_to_right")
    """The base's blocks with zero outputs, the paper's random start, or a trained branch or its run."""
    train_camera_encoder: bool = True
    normalise_poses: bool = True
    """Scale each clip's poses as sampling does. False keeps their recorded unit, as the paper does."""
    lora: LoraConfig = LoraConfig()

    steps: PositiveInt = 5000
    batch_size: PositiveInt = 16
    """Clips per optimiser step, over all processes."""
    micro_batch: PositiveInt = 1
    """Clips per forward pass."""
    seed: NonNegativeInt = 42
    sizes: dict[str, PositiveFloat] = Field(default_factory=dict)
    """WIDTHxHEIGHT to its weight among the steps. Empty: the model's size, and its half if `half_size`."""
    noise_levels: Literal["uniform", "logit_normal"] = "uniform"
    text_dropout: Share = 0.0
    first_frame_share: Share = 0.0
    first_frame_text_swap: Share = 0.0
    """The share of start-image clips that get another clip's caption, so that the image outweighs it."""
    control_noise: NonNegativeFloat = 0.0
    optimizer: OptimizerConfig = OptimizerConfig()

    precision: Literal["bf16", "float32"] = "bf16"
    gradient_checkpointing: bool = False
    keep_attention: bool = False
    """With gradient checkpointing, keep self-attention's results: more memory, for less arithmetic."""
    compile: bool = False
    save_every: NonNegativeInt = 500
    """0 saves only at the end."""
    keep_checkpoints: PositiveInt = 2
    log_every: PositiveInt = 10
    tensorboard: bool = True
    samples: SamplesConfig = SamplesConfig()
    max_bad_clips: NonNegativeInt = 10

    @property
    def clips(self) -> dict[Clip, float]:
        """The shapes to train on, and their weights."""
        model = self.model
        if self.sizes:
            return {model.clip(*parse_size(size)): weight for size, weight in self.sizes.items()}
        return dict.fromkeys(self._promised_clips, 1.0)

    def passes_per_step(self, processes: int) -> int:
        """How many micro-batches each process accumulates."""
        passes, left_over = divmod(self.batch_size, self.micro_batch * processes)
        if left_over:
            raise DynaVidError(
                f"batch_size {self.batch_size} does not divide among {processes} process(es) with "
                f"micro_batch {self.micro_batch}. Use a multiple of {self.micro_batch * processes}."
            )
        return passes

    @property
    def _promised_clips(self) -> list[Clip]:
        model = self.model
        halves = [model.clip(model.width // 2, model.height // 2)] if model.half_size else []
        return [model.clip(), *halves]

    @field_validator("base", "branch_start", mode="before")
    @classmethod
    def _find_mini(cls, value: object, info: ValidationInfo) -> object:
        """`mini` stands for the embedded model's file, wherever the pack is installed."""
        if value != MINI_BASE_MODEL or "model" not in info.data:
            return value
        kind = info.data["model"].kind
        name = BASE_KINDS.get(kind, kind) if info.field_name == "base" else kind
        return WEIGHTS_FOLDER / f"{name}.safetensors"

    @model_validator(mode="after")
    def _check(self) -> "TrainConfig":
        model, given = self.model, self.model_fields_set
        self.passes_per_step(1)
        if model.transformer.width % (2 * model.transformer.heads):
            raise ValueError("model.transformer.width must be an even multiple of its heads")
        if model.kind == "motion_lora" and self.base != "stock":
            raise ValueError("a motion LoRA is applied to the stock model, so base must be stock")
        if model.kind == "flow_branch" and model.branch_spec.control_channels != LATENT_CHANNELS:
            raise ValueError(f"a flow branch takes a latent, so control_channels must be {LATENT_CHANNELS}")
        if model.kind == "camera_branch" and model.branch_spec.control_channels % 2:
            raise ValueError("a camera branch's control_channels must be even")
        sources = {(dataset.cache, dataset.source) for dataset in self.datasets if dataset.source}
        if len(sources) > len(dict(sources)):
            raise ValueError("two sources cannot share one cache folder")
        if any(cache == source for cache, source in sources):
            raise ValueError("a dataset's cache must be another folder than its source")
        for clip in self._promised_clips:
            if clip not in self.clips:
                raise ValueError(f"sizes must include {clip.width}x{clip.height}, which the model promises")
        if self.base == "scratch" and model.kind not in ("motion", "video"):
            raise ValueError(f"a {model.name} needs a trained base, so base cannot be scratch")
        if self.base == "stock" and model.kind == "camera_branch":
            raise ValueError("a camera branch steers a motion model, so base must name one")
        if self.first_frame_text_swap and not self.first_frame_share:
            raise ValueError("first_frame_text_swap acts on start images, so it needs a first_frame_share")
        unused = {
            "lora": model.kind != "motion_lora",
            "branch_start": model.branch is None,
            "control_noise": model.branch is None,
            "first_frame_share": model.kind not in ("video", "flow_branch"),
        }
        for key, is_unused in unused.items():
            if is_unused and key in given and getattr(self, key) != type(self).model_fields[key].default:
                raise ValueError(f"{key} has no use in training a {model.name}")
        return self


class _UniqueKeys(yaml.SafeLoader):
    """PyYAML lets a repeated key silently replace the first."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        keys = [key.value for key, _ in node.value]
        for key in keys:
            if keys.count(key) > 1:
                raise yaml.YAMLError(f"{key} is set twice")
        return super().construct_mapping(node, deep)


def shipped_configs() -> dict[str, Path]:
    paths = sorted(CONFIGS.rglob("*.yaml"))
    return {path.relative_to(CONFIGS).with_suffix("").as_posix(): path for path in paths}


def read_config(path: Path) -> TrainConfig:
    """Read a file, or a shipped config by a name such as paper/a_motion."""
    try:
        return TrainConfig.model_validate(_read_settings(path, Path(), ()))
    except ValidationError as error:
        raise DynaVidError(f"{path.name}: {describe_faults(error)}. Correct the config.") from None


def _read_settings(name: Path, folder: Path, extending: tuple[Path, ...]) -> dict[str, Any]:
    path, shipped = folder / name, shipped_configs()
    if not path.is_file():
        if name.as_posix() not in shipped:
            raise DynaVidError(f"{path} does not exist. Give a YAML file, or one of {', '.join(shipped)}.")
        path = shipped[name.as_posix()]
    if path.resolve() in extending:
        raise DynaVidError(f"{path.name} extends itself. Remove one `extends`.")
    try:
        settings = yaml.load(path.read_text(encoding="utf-8-sig"), _UniqueKeys)
    except (yaml.YAMLError, UnicodeDecodeError, RecursionError) as error:
        raise DynaVidError(f"{path.name} is not UTF-8 YAML ({error}). Correct it.") from None
    if not isinstance(settings, dict):
        raise DynaVidError(f"{path.name} holds no settings. Write them as `key: value` lines.")
    if (parent := settings.pop("extends", None)) is None:
        return settings
    return _merged(_read_settings(Path(str(parent)), path.parent, (*extending, path.resolve())), settings)


def _merged(under: Any, over: Any) -> Any:
    if not (isinstance(under, dict) and isinstance(over, dict)):
        return over
    # `sizes` is one value, like a list: merging would keep sizes that the new config has left out.
    return under | {key: _merged(key != "sizes" and under.get(key), value) for key, value in over.items()}


def describe_faults(error: ValidationError) -> str:
    faults = []
    for fault in error.errors()[:3]:
        key = ".".join(map(str, fault["loc"]))
        if fault["type"] == "extra_forbidden":
            faults.append(f"{key} is not a known key")
        else:
            faults.append(f"{key}: {fault['msg'].removeprefix('Value error, ')}".lstrip(": ").rstrip("."))
    return "; ".join(faults)
