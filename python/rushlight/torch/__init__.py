"""What needs PyTorch. No other part of Rushlight imports it."""

from rushlight.torch._checkpoint_serving import export_checkpoint, quantize_checkpoint
from rushlight.torch._checkpoints import latest_checkpoint, load_checkpoint, save_checkpoint
from rushlight.torch._conversion import to_torch
from rushlight.torch._embedding_dense import DenseTableBatchedEmbeddingBagsCodegen
from rushlight.torch._embedding_enums import (
    BoundsCheckMode,
    CacheAlgorithm,
    ComputeDevice,
    EmbeddingLocation,
    EmbOptimType,
    PoolingMode,
    SparseType,
    WeightDecayMode,
)
from rushlight.torch._embedding_inference import IntNBitTableBatchedEmbeddingBagsCodegen
from rushlight.torch._embedding_module import BoundsWarning
from rushlight.torch._embedding_training import SplitTableBatchedEmbeddingBagsCodegen
from rushlight.torch._sharded import ShardedEmbeddingBags
from rushlight.torch._sharded_step import ShardedBatch
from rushlight.torch._sharding_plan import Shard, ShardingPlan, plan_sharding
from rushlight.torch._verify import Verification, verify

OptimType = EmbOptimType  # FBGEMM's training module exports it under this name

__all__ = [
    "BoundsCheckMode",
    "BoundsWarning",
    "CacheAlgorithm",
    "ComputeDevice",
    "DenseTableBatchedEmbeddingBagsCodegen",
    "EmbOptimType",
    "EmbeddingLocation",
    "IntNBitTableBatchedEmbeddingBagsCodegen",
    "OptimType",
    "PoolingMode",
    "Shard",
    "ShardedBatch",
    "ShardedEmbeddingBags",
    "ShardingPlan",
    "SparseType",
    "SplitTableBatchedEmbeddingBagsCodegen",
    "Verification",
    "WeightDecayMode",
    "export_checkpoint",
    "latest_checkpoint",
    "load_checkpoint",
    "plan_sharding",
    "quantize_checkpoint",
    "save_checkpoint",
    "to_torch",
    "verify",
]
