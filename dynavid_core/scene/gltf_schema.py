"""The parts of glTF 2.0's JSON that carry shape and motion, under the specification's own names."""

from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveFloat

Index = NonNegativeInt
Vector = tuple[float, float, float]
Quad = tuple[float, float, float, float]


class Record(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False, defer_build=True)


class Asset(Record):
    version: Annotated[str, Field(pattern=r"^2\.")]
    generator: str | None = None


class Buffer(Record):
    uri: str | None = None


class BufferView(Record):
    buffer: Index
    byteOffset: Index = 0
    byteLength: Index
    byteStride: Annotated[int, Field(ge=0, le=252)] = 0


class Span(Record):
    bufferView: Index | None = None
    byteOffset: Index = 0


class SparseIndices(Span):
    componentType: Literal[5121, 5123, 5125]


class Sparse(Record):
    count: Index
    indices: SparseIndices
    values: Span


class Accessor(Span):
    componentType: Literal[5120, 5121, 5122, 5123, 5125, 5126]
    normalized: bool = False
    count: Index
    type: Literal["SCALAR", "VEC2", "VEC3", "VEC4", "MAT2", "MAT3", "MAT4"]
    sparse: Sparse | None = None


class Primitive(Record):
    attributes: dict[str, Index]
    indices: Index | None = None
    material: Index | None = None
    mode: Index = 4
    targets: list[dict[str, Index]] = []


class Mesh(Record):
    primitives: list[Primitive]
    weights: list[float] = []


class Surface(Record):
    baseColorFactor: Quad = (0.6, 0.6, 0.6, 1)


class Material(Record):
    pbrMetallicRoughness: Surface = Field(default_factory=Surface)


class Node(Record):
    name: str = ""
    children: list[Index] = []
    mesh: Index | None = None
    skin: Index | None = None
    camera: Index | None = None
    matrix: Annotated[list[float], Field(min_length=16, max_length=16)] | None = None
    translation: Vector = (0, 0, 0)
    rotation: Quad = (0, 0, 0, 1)
    scale: Vector = (1, 1, 1)
    weights: list[float] = []


class Skin(Record):
    joints: Annotated[list[Index], Field(min_length=1)]
    inverseBindMatrices: Index | None = None


class Perspective(Record):
    yfov: Annotated[float, Field(gt=0, lt=3.1415)]
    aspectRatio: PositiveFloat | None = None
    znear: float | None = None
    zfar: float | None = None


class Camera(Record):
    name: str = Field("", exclude=True)
    type: str
    perspective: Perspective | None = None
    orthographic: dict | None = None


class Pointer(Record):
    pointer: str = ""


class TargetExtensions(Record):
    KHR_animation_pointer: Pointer = Field(default_factory=Pointer)


class Target(Record):
    node: Index | None = None
    path: str
    extensions: TargetExtensions = Field(default_factory=TargetExtensions)


class Channel(Record):
    sampler: Index
    target: Target

    @property
    def pointer(self) -> str:
        """What the channel drives, as a JSON pointer such as /nodes/3/rotation."""
        if self.target.node is None:
            return self.target.extensions.KHR_animation_pointer.pointer
        return f"/nodes/{self.target.node}/{self.target.path}"


class Sampler(Record):
    input: Index
    output: Index
    interpolation: Literal["LINEAR", "STEP", "CUBICSPLINE"] = "LINEAR"


class Animation(Record):
    name: str | None = None
    channels: list[Channel]
    samplers: list[Sampler]


class Roots(Record):
    nodes: list[Index] = []


class Root(Record):
    asset: Asset
    extensionsUsed: list[str] = []
    extensionsRequired: list[str] = []
    scene: Index = 0
    scenes: list[Roots] = []
    nodes: list[Node] = []
    meshes: list[Mesh] = []
    materials: list[Material] = []
    skins: list[Skin] = []
    cameras: list[Camera] = []
    animations: list[Animation] = []
    accessors: list[Accessor] = []
    bufferViews: list[BufferView] = []
    buffers: list[Buffer] = []
