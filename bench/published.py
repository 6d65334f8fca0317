"""Some of the architectures again, at their published sizes. They show whether the zoo's speed is general."""

# PyTorch is only partly annotated.
# mypy: no-warn-return-any, allow-untyped-calls

from collections.abc import Callable

import torch
from architectures import Transformers, as_in_zoo, fixed, images, tokens
from zoo import Workload


def bert_base() -> Workload:
    """A classifier, on a batch whose texts have from half of its length to all of it."""
    model = Transformers("BertForSequenceClassification", "input_ids attention_mask", "logits", {})
    mask = (torch.arange(128) < torch.linspace(64, 128, 4).unsqueeze(1)).long()
    return fixed(model, tokens(4, 128) * mask, mask)


def t5_small() -> Workload:
    config = {"use_cache": False}
    model = Transformers("T5ForConditionalGeneration", "input_ids decoder_input_ids", "logits", config)
    return fixed(model, tokens(1, 128), tokens(1, 32))


def whisper_tiny() -> Workload:
    given = "input_features decoder_input_ids"
    model = Transformers("WhisperForConditionalGeneration", given, "logits", {"use_cache": False})
    return fixed(model, torch.randn(1, 80, 3000), tokens(1, 16))


def segformer_b0() -> Workload:
    model = Transformers("SegformerForSemanticSegmentation", "pixel_values", "logits", {"num_labels": 150})
    return fixed(model, images(1, 512))


def classifier(name: str) -> Workload:
    import timm

    return fixed(timm.create_model(name), images(1, 224))


MAKERS: dict[str, Callable[[], Workload]] = {
    "bert_base": bert_base,
    "t5_small": t5_small,
    "whisper_tiny": whisper_tiny,
    "efficientnet_b0": lambda: classifier("efficientnet_b0"),
    "mobilenet_v3_large": lambda: classifier("mobilenetv3_large_100"),
    "convnext_v2_tiny": lambda: classifier("convnextv2_tiny"),
    "densenet121": lambda: classifier("densenet121"),
    "swin_tiny": lambda: classifier("swin_tiny_patch4_window7_224"),
    "segformer_b0": segformer_b0,
}

PUBLISHED = {name: as_in_zoo(make) for name, make in MAKERS.items()}
