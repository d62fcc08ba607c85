"""Encoders with random weights, in the files that their publishers use. They need no network.

Each function writes a model and returns its path, which serves wherever an encoder is named. The
default sizes are those of the published models, so the speed is theirs too.
"""

import json
import string
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from safetensors.numpy import save_file

MARKS = ("[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]")
LAYERS = {"hidden_size": 384, "hidden_act": "gelu"}
MINILM = {
    **LAYERS,
    "model_type": "bert",
    "intermediate_size": 1536,
    "num_attention_heads": 12,
    "num_hidden_layers": 6,
    "layer_norm_eps": 1e-12,
    "max_position_embeddings": 512,
    "type_vocab_size": 2,
    "pad_token_id": 0,
}
DINOV2 = {
    **LAYERS,
    "model_type": "dinov2",
    "mlp_ratio": 4,
    "num_attention_heads": 6,
    "num_hidden_layers": 12,
    "layer_norm_eps": 1e-6,
    "image_size": 518,
    "patch_size": 14,
}


class _Weights(dict[str, np.ndarray]):
    def __init__(self, seed: int) -> None:
        self.rng = np.random.default_rng(seed)

    def normal(self, name: str, *shape: int, std: float = 0.3) -> None:
        self[name] = std * self.rng.standard_normal(shape, np.float32)

    def positive(self, name: str, width: int) -> None:
        self[name] = self.rng.uniform(0.5, 1.5, width).astype(np.float32)

    def dense(self, name: str, outputs: int, *inputs: int) -> None:
        self.normal(f"{name}.weight", outputs, *inputs, std=float(np.prod(inputs)) ** -0.5)
        self.normal(f"{name}.bias", outputs, std=0.1)

    def norm(self, name: str, width: int) -> None:
        self.positive(f"{name}.weight", width)
        self.normal(f"{name}.bias", width, std=0.1)


def _save(folder: Path, weights: _Weights, settings: dict[str, Any]) -> Path:
    for name, content in settings.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(json.dumps(content))
    save_file(weights, folder / "model.safetensors", {"format": "pt"})
    return folder


def _word_pieces(words: list[str]) -> dict[str, Any]:
    """BERT's ``tokenizer.json``. Versions of tokenizers share the file, but no builder of it."""
    ids = {word: i for i, word in enumerate(words)}
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    return {
        "version": "1.0",
        "added_tokens": [
            {"id": ids[mark], "content": mark, "special": True, **flags} for mark in MARKS
        ],
        "normalizer": {
            "type": "BertNormalizer",
            "strip_accents": None,
            **dict.fromkeys(("clean_text", "handle_chinese_chars", "lowercase"), True),
        },
        "pre_tokenizer": {"type": "BertPreTokenizer"},
        "post_processor": {
            "type": "BertProcessing",
            "cls": ["[CLS]", ids["[CLS]"]],
            "sep": ["[SEP]", ids["[SEP]"]],
        },
        "model": {
            "type": "WordPiece",
            "unk_token": "[UNK]",
            "continuing_subword_prefix": "##",
            "max_input_chars_per_word": 100,
            "vocab": ids,
        },
    }


def write_bert(
    folder: Path,
    *,
    seed: int = 0,
    max_tokens: int = 256,
    pooling: str = "mean_tokens",
    whole_words: Sequence[str] = (),
    **sizes: Any,
) -> Path:
    """An encoder like MiniLM. Its tokens are ASCII characters and ``whole_words``."""
    letters = string.ascii_lowercase + string.digits
    words = [*MARKS, *letters, *string.punctuation]
    words += [f"##{letter}" for letter in letters] + sorted(set(whole_words) - set(words))
    config: dict[str, Any] = {**MINILM, "vocab_size": len(words), **sizes}
    width, hidden, weights = config["hidden_size"], config["intermediate_size"], _Weights(seed)
    weights.normal("embeddings.word_embeddings.weight", len(words), width, std=1)
    weights.normal(
        "embeddings.position_embeddings.weight", config["max_position_embeddings"], width
    )
    weights.normal("embeddings.token_type_embeddings.weight", 2, width)
    weights.norm("embeddings.LayerNorm", width)
    for i in range(config["num_hidden_layers"]):
        layer = f"encoder.layer.{i}"
        for name in ("self.query", "self.key", "self.value", "output.dense"):
            weights.dense(f"{layer}.attention.{name}", width, width)
        weights.dense(f"{layer}.intermediate.dense", hidden, width)
        weights.dense(f"{layer}.output.dense", width, hidden)
        weights.norm(f"{layer}.attention.output.LayerNorm", width)
        weights.norm(f"{layer}.output.LayerNorm", width)
    steps = {"Transformer": "", "Pooling": "1_Pooling"}
    settings = {
        "config.json": config,
        "tokenizer.json": _word_pieces(words),
        "sentence_bert_config.json": {"max_seq_length": max_tokens},
        "modules.json": [
            {"type": f"sentence_transformers.models.{step}", "path": path}
            for step, path in steps.items()
        ],
        "1_Pooling/config.json": {f"pooling_mode_{pooling}": True},
    }
    return _save(Path(folder), weights, settings)


def write_dinov2(folder: Path, *, seed: int = 0, **sizes: Any) -> Path:
    """An image encoder like DINOv2-small."""
    config: dict[str, Any] = {**DINOV2, **sizes}
    width, patch, weights = config["hidden_size"], config["patch_size"], _Weights(seed)
    weights.normal("embeddings.cls_token", 1, 1, width)
    weights.normal("embeddings.mask_token", 1, width)
    positions = 1 + (config["image_size"] // patch) ** 2
    weights.normal("embeddings.position_embeddings", 1, positions, width)
    weights.dense("embeddings.patch_embeddings.projection", width, 3, patch, patch)
    weights.norm("layernorm", width)
    for i in range(config["num_hidden_layers"]):
        layer = f"encoder.layer.{i}"
        for name in ("attention.query", "attention.key", "attention.value", "output.dense"):
            weights.dense(f"{layer}.attention.{name}", width, width)
        weights.dense(f"{layer}.mlp.fc1", width * config["mlp_ratio"], width)
        weights.dense(f"{layer}.mlp.fc2", width, width * config["mlp_ratio"])
        for half in (1, 2):
            weights.norm(f"{layer}.norm{half}", width)
            weights.positive(f"{layer}.layer_scale{half}.lambda1", width)
    return _save(Path(folder), weights, {"config.json": config})


def write_resnet(file: Path, *, seed: int = 0, width: int = 64, classes: int = 1000) -> Path:
    """A ResNet-18, named and laid out as torchvision saves it."""
    weights = _Weights(seed)

    def add(conv: str, norm: str, outputs: int, inputs: int, size: int) -> None:
        weights.normal(f"{conv}.weight", outputs, inputs, size, size, std=inputs**-0.5 / size)
        for name in ("weight", "bias", "running_mean", "running_var"):
            weights.positive(f"{norm}.{name}", outputs)

    add("conv1", "bn1", width, 3, 7)
    inputs = width
    for stage in range(4):
        outputs = width << stage
        for block in (f"layer{stage + 1}.0", f"layer{stage + 1}.1"):
            add(f"{block}.conv1", f"{block}.bn1", outputs, inputs, 3)
            add(f"{block}.conv2", f"{block}.bn2", outputs, outputs, 3)
            if inputs != outputs:
                add(f"{block}.downsample.0", f"{block}.downsample.1", outputs, inputs, 1)
            inputs = outputs
    weights.dense("fc", classes, inputs)
    save_file(weights, file)
    return Path(file)
