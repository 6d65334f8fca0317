"""The cases for table-batched embeddings, with their goals. Listing them does not import PyTorch."""

import enum
from typing import NamedTuple


class Engine(enum.Enum):
    RUSHLIGHT = "Rushlight"
    FBGEMM_SERVING = "FBGEMM's inference module"
    FBGEMM_TRAINING = "FBGEMM's training module"
    EMBEDDING_BAG = "`nn.EmbeddingBag`, sparse"


class Shape(NamedTuple):
    """By default, that of FBGEMM's own benchmark."""

    name: str = "standard"
    rows: int = 100_000
    widths: tuple[int, ...] = (128,) * 32
    bags: tuple[int, ...] = (20,) * 32  # the length of each table's
    batch: int = 512
    zipf: bool = False


class Scenario(NamedTuple):
    shape: Shape
    precision: str
    optimizer: str | None
    peers: tuple[Engine, ...]
    least_speed_up: float

    def __str__(self) -> str:
        work = self.optimizer.removeprefix("EXACT_") if self.optimizer else self.precision
        return f"{'train' if self.optimizer else 'lookup'}.{work.lower()}.{self.shape.name}"


class ShardedCase(NamedTuple):
    sharding: str
    optimizer: str
    shape: Shape = Shape()  # its batch is each rank's

    def __str__(self) -> str:
        return f"sharded.{self.sharding}.{self.optimizer.removeprefix('EXACT_').lower()}"


def _lookup(shape: Shape, precision: str, least_speed_up: float) -> Scenario:
    peers = (Engine.FBGEMM_SERVING, Engine.FBGEMM_TRAINING)[: 2 if precision == "FP32" else 1]
    return Scenario(shape, precision, None, peers, least_speed_up)


def _step(
    shape: Shape, optimizer: str, least_speed_up: float, peer: Engine = Engine.FBGEMM_TRAINING
) -> Scenario:
    return Scenario(shape, "FP32", optimizer, (peer,), least_speed_up)


_OTHER_SHAPES = (
    Shape("batch-1", batch=1),
    Shape("zipf", zipf=True),
    Shape("mixed", widths=(16, 24, 36, 64, 100, 128, 200, 256) * 4),
    Shape("dominant", bags=(600,) + (1,) * 31),
)

SCENARIOS = (
    _lookup(Shape(), "FP32", 1.25),
    _lookup(Shape(), "INT8", 1.3),
    _lookup(Shape(), "INT4", 1.5),
    _step(Shape(), "EXACT_ROWWISE_ADAGRAD", 1.5),
    _step(Shape(), "EXACT_SGD", 3),
    _step(Shape(), "EXACT_ADAGRAD", 4, Engine.EMBEDDING_BAG),
    *(
        scenario
        for shape in _OTHER_SHAPES
        for scenario in (
            *(_lookup(shape, precision, 1) for precision in ("FP32", "INT8", "INT4")),
            _step(shape, "EXACT_ROWWISE_ADAGRAD", 1),
        )
    ),
)

SHARDED_CASES = (
    ShardedCase("table", "EXACT_ROWWISE_ADAGRAD"),
    ShardedCase("table", "EXACT_SGD"),
    ShardedCase("row", "EXACT_ROWWISE_ADAGRAD"),
    ShardedCase("row", "EXACT_SGD"),
    ShardedCase("column", "EXACT_ADAGRAD"),  # row-wise Adagrad needs whole rows
    ShardedCase("column", "EXACT_SGD"),
)
