"""The cases by name, so that choosing among them does not import PyTorch."""

from typing import NamedTuple


class Case(NamedTuple):
    model: str
    shape: str

    def __str__(self) -> str:
        return f"{self.model}.{self.shape}"

    @property
    def is_kernel(self) -> bool:
        return self.model in KERNELS


CASES = (
    Case("dlrm", "b1"),
    Case("dlrm", "b16"),
    Case("dlrm", "b256"),
    Case("refiner", "256"),
    Case("minilm", "1x16"),
    Case("minilm", "8x128"),
    Case("distilgpt2", "1x32"),
    Case("resnet50", "b1"),
    Case("vit", "b1"),
)

KERNELS = (
    "chain",
    "bias-gelu",
    "swiglu",
    "residual-layer-norm",
    "rms-norm-f16",
    "masked-softmax",
    "column-sum",
    "transpose-add",
    "pad-upsample",
    "image-to-planes",
)
KERNEL_CASES = tuple(Case(kernel, size) for kernel in KERNELS for size in ("small", "large"))

ARCHITECTURES = (
    "bert",
    "deberta_v2",
    "modernbert",
    "mpnet",
    "gpt2",
    "llama",
    "qwen3",
    "gemma2",
    "bloom",
    "mixtral",
    "mamba",
    "t5",
    "bart",
    "nn_transformer",
    "whisper",
    "wav2vec2",
    "vocoder",
    "efficientnet",
    "mobilenet_v3",
    "convnext_v2",
    "densenet",
    "video_3d",
    "spatial_transformer",
    "vit_tiny",
    "swin",
    "segformer",
    "clip",
    "detr",
    "yolos",
    "unet",
    "super_resolution",
    "style_transfer",
    "lstm",
    "gru",
    "deepfm",
    "dcn_v2",
    "sasrec",
    "gcn",
    "gat",
)
ARCHITECTURE_CASES = tuple(Case(name, "usual") for name in ARCHITECTURES)

PUBLISHED = (
    "bert_base",
    "t5_small",
    "whisper_tiny",
    "efficientnet_b0",
    "mobilenet_v3_large",
    "convnext_v2_tiny",
    "densenet121",
    "swin_tiny",
    "segformer_b0",
)
PUBLISHED_CASES = tuple(Case(name, "usual") for name in PUBLISHED)
