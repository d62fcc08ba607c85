"""Sentence encoders built on BERT (Devlin et al., 2019) or RoBERTa, which has the same layers."""

import functools
import re
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np

from jaxnoise._errors import InputError
from jaxnoise.models import _pretrained as pretrained
from jaxnoise.models.encoders._encoder import FILLER, unit_length
from jaxnoise.models.encoders._model_files import ModelFiles, Tensors
from jaxnoise.models.encoders._packing import TEXTS_IN_A_ROW, usual_row
from jaxnoise.models.encoders._text_encoder import TextEncoder
from jaxnoise.models.encoders._transformer import Attention, FeedForward, Sizes, require

# Once the result has unit length, dividing by the root of the length is the mean too.
POOLINGS = {"mean": "mean", "mean_sqrt_len": "mean", "cls": "first", "max": "max"}


class Layer(nn.Module):
    sizes: Sizes

    @nn.compact
    def __call__(self, x: jax.Array, mask: jax.Array) -> jax.Array:
        norm = functools.partial(nn.LayerNorm, self.sizes.epsilon)
        x = norm(name="norm1")(x + Attention(self.sizes, name="attention")(x, x, mask))
        return norm(name="norm2")(x + FeedForward(self.sizes, name="feed_forward")(x))


class Bert(nn.Module):
    """Word vectors to a vector of unit length for each text. See ``TextEncoder``."""

    sizes: Sizes
    max_tokens: int
    pooling: str

    @nn.compact
    def __call__(self, words: jax.Array, positions: jax.Array, slots: jax.Array) -> jax.Array:
        x = words + nn.Embed(self.max_tokens, self.sizes.width, name="positions")(positions)
        x = nn.LayerNorm(self.sizes.epsilon, name="norm")(x)
        same_text = slots[:, :, None] == slots[:, None, :]
        for i in range(self.sizes.layers):
            x = Layer(self.sizes, name=f"layer{i}")(x, same_text)

        member = slots[:, None, :] == jnp.arange(TEXTS_IN_A_ROW)[:, None]
        if self.pooling == "max":
            return unit_length(jnp.where(member[..., None], x[:, None], -1e9).max(2))
        if self.pooling == "first":
            member &= positions[:, None, :] == 0
        return unit_length(member.astype(x.dtype) @ x)


class TrainableBert(nn.Module):
    """One text in each row of token numbers, with the word vectors among the weights."""

    layers: Bert
    words: int

    @nn.compact
    def __call__(self, tokens: jax.Array) -> jax.Array:
        limit = self.layers.max_tokens
        if (
            not jnp.issubdtype(tokens.dtype, jnp.integer)
            or tokens.ndim != 2
            or tokens.shape[1] > limit
        ):
            raise InputError(
                f"a network for text takes rows of up to {limit} token numbers, not "
                f"{tokens.dtype}{list(tokens.shape)}; give it text, with no transform"
            )
        words = nn.Embed(self.words, self.layers.sizes.width, name="words")(jnp.maximum(tokens, 0))
        positions = jnp.arange(tokens.shape[1])[None]
        return self.layers(words, positions, jnp.where(tokens == FILLER, FILLER, 0))[:, 0]


class BertEncoder(TextEncoder):
    network: Bert
    family = "BERT or RoBERTa"
    published: ClassVar = {
        "minilm": "sentence-transformers/all-MiniLM-L6-v2@1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
        "multilingual": "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
        "@e8f8c211226b894fcb81acc59f3b34ba3efd5f42",
        "bert": "google-bert/bert-base-cased@cd5ef92a9fb2f889e972770a36d4ed042daf221e",
        "bert_multilingual": "google-bert/bert-base-multilingual-cased"
        "@3f076fdb1ab68d5b2880cb87a0886f315b8146f8",
    }
    unpublished: ClassVar = dict.fromkeys(
        ("bert", "bert_multilingual"), ("sentence_bert_config.json", "modules.json")
    )

    @classmethod
    def accepts(cls, config: Mapping[str, Any]) -> bool:
        return config.get("model_type") in ("bert", "roberta", "xlm-roberta")

    def __init__(self, name: str, files: ModelFiles) -> None:
        self._config = config = files.json("config.json")
        require(config, files, position_embedding_type="absolute", is_decoder=False)
        self._sizes = Sizes.from_config(config, config["intermediate_size"], files)
        # RoBERTa counts positions from just after its padding token.
        self._first_position = 0 if config["model_type"] == "bert" else config["pad_token_id"] + 1
        self.read_settings(files, config["max_position_embeddings"] - self._first_position)
        self.network = Bert(self._sizes, self.max_tokens, _pooling(files))
        self._weights = files.path(pretrained.WEIGHTS)
        self.name, self.width, self.digest = name, self._sizes.width, files.digest()

    def flops(self, examples: Sequence[str], rows: np.ndarray) -> float:
        tokens = self.mean_length(examples, rows)
        return len(rows) * tokens * self._sizes.flops(usual_row(tokens))

    def trainable(self, dtype: str | None) -> nn.Module:
        layers = self.network.clone(sizes=self._sizes._replace(dtype=dtype))
        return TrainableBert(layers, self._config["vocab_size"])

    def trainable_params(self) -> dict[str, Any]:
        return {"layers": self.variables["params"], "words": {"embedding": self._word_vectors}}

    def lookup(self, tokens: np.ndarray) -> np.ndarray:
        # On the host, because the table is most of the weights, and each device would need a copy.
        return self._word_vectors[tokens]

    @functools.cached_property
    def _tensors(self) -> Tensors:
        return Tensors(self._weights, ("bert.", "roberta."))

    @functools.cached_property
    def _word_vectors(self) -> np.ndarray:
        words = self._config["vocab_size"]
        if self.tokenizer.vocabulary_size > words:
            raise InputError(
                f"the tokenizer of {self.name} has more words than its weights; "
                "use the files of one model"
            )
        return self._tensors.take("embeddings.word_embeddings.weight", words, self.width)

    def read_variables(self) -> dict[str, Any]:
        tensors, width, hidden = self._tensors, self.width, self._sizes.hidden
        positions, types = (
            tensors.take(f"embeddings.{name}_embeddings.weight", self._config[count], width)
            for name, count in [
                ("position", "max_position_embeddings"),
                ("token_type", "type_vocab_size"),
            ]
        )
        params: dict[str, Any] = {
            "positions": {
                "embedding": positions[self._first_position :][: self.max_tokens] + types[0]
            },
            "norm": tensors.norm("embeddings.LayerNorm", width),
        }
        for i in range(self._sizes.layers):
            layer = f"encoder.layer.{i}"
            attention = {
                name: tensors.dense(f"{layer}.attention.self.{name}", width, width)
                for name in ("query", "key", "value")
            }
            attention["output"] = tensors.dense(f"{layer}.attention.output.dense", width, width)
            params[f"layer{i}"] = {
                "attention": attention,
                "norm1": tensors.norm(f"{layer}.attention.output.LayerNorm", width),
                "feed_forward": {
                    "expand": tensors.dense(f"{layer}.intermediate.dense", width, hidden),
                    "contract": tensors.dense(f"{layer}.output.dense", hidden, width),
                },
                "norm2": tensors.norm(f"{layer}.output.LayerNorm", width),
            }
        return {"params": params}


def _pooling(files: ModelFiles) -> str:
    """How the model's authors turn its tokens into one vector. A bare BERT gets the mean."""
    modes = ["mean"]
    for module in files.json("modules.json", []):
        step = module["type"].rpartition(".")[2]
        if step == "Pooling":
            settings = files.json(f"{module['path']}/config.json")
            # Older files have a flag for each mode, and newer ones name the mode.
            flags = [key for key, on in settings.items() if on is True and "pooling_mode_" in key]
            modes = np.ravel(settings.get("pooling_mode", flags)).tolist()
        elif step not in ("Transformer", "Normalize"):
            raise InputError(
                f"{files} has a {step} step, which is not supported; choose another encoder"
            )
    mode = re.sub("pooling_mode_|_tokens?", "", " and ".join(modes))
    if mode not in POOLINGS:
        raise InputError(
            f"{files} pools by {mode}, and only mean, cls and max are supported; "
            "choose another encoder"
        )
    return POOLINGS[mode]


ENCODER = BertEncoder
