"""A small language model, trained on questions of which 30% have a wrong answer.

    python -m examples.language_model

A made-up sentence is a start sign, any of four greetings, a question and its answer. DGCE on the
answers stops the model from repeating the mistakes. On the greeting, where all four words are
right, it ruins the perplexity, so that word is better left to cross entropy.
"""

from typing import Any, NamedTuple

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax

from jaxnoise import losses, schedules

WORDS, QUESTIONS, WRONG = 512, 40, 0.3
GREETINGS = np.array([0.4, 0.3, 0.2, 0.1])  # Words 1 to 4. Their perplexity is 3.6 at best.
STEPS, BATCH, WIDTH = 400, 64, 32
ANSWERS = np.random.default_rng(0).permutation(np.arange(100, WORDS))[:QUESTIONS]
GREETING, QUESTION, ANSWER = range(3)  # Places among the words to predict.


class Scores(NamedTuple):
    right_answers: float  # The chance that a sampled answer is the true one.
    greeting_perplexity: float


class Transformer(nn.Module):
    """It gives its last hidden states and its output kernel, and never forms the logits."""

    @nn.compact
    def __call__(self, words: jax.Array) -> tuple[jax.Array, jax.Array]:
        embed = nn.Embed(WORDS, WIDTH)
        x = embed(words) + nn.Embed(words.shape[1], WIDTH)(jnp.arange(words.shape[1]))
        x += nn.MultiHeadAttention(2)(nn.LayerNorm()(x), mask=nn.make_causal_mask(words))
        x += nn.Dense(WIDTH)(nn.relu(nn.Dense(2 * WIDTH)(nn.LayerNorm()(x))))
        return nn.LayerNorm()(x), embed.embedding.T


def last_layer(params: Any, words: jax.Array) -> Any:
    return Transformer().apply(params, words[:, :-1])


def sentences(rng: np.random.Generator, count: int, wrong: float) -> np.ndarray:
    greeting = 1 + rng.choice(len(GREETINGS), count, p=GREETINGS)
    question = rng.integers(QUESTIONS, size=count)
    answer = np.where(rng.random(count) < wrong, rng.choice(ANSWERS, count), ANSWERS[question])
    return np.stack([np.zeros(count, int), greeting, 10 + question, answer], 1)


@jax.jit
def train(batches: jax.Array, robust: jax.Array) -> Any:
    """``robust`` marks the places in a sentence that get DGCE. The others get cross entropy."""
    q = schedules.cosine(0.0, 1.0, epochs=1, steps_per_epoch=STEPS)
    optimizer = optax.adam(optax.cosine_decay_schedule(1e-2, STEPS))

    def objective(params: Any, words: jax.Array, step: jax.Array) -> jax.Array:
        hidden, kernel = last_layer(params, words)
        plain = losses.chunked("ce", rows=64)(hidden, kernel, words[:, 1:])
        return jnp.where(robust, losses.gce_from_ce(plain, q(step)), plain).mean()

    def update(carry: Any, batch: Any) -> tuple[Any, None]:
        params, moments = carry
        updates, moments = optimizer.update(jax.grad(objective)(params, *batch), moments)
        return (optax.apply_updates(params, updates), moments), None

    params = Transformer().init(jax.random.key(0), batches[0, :, :-1])
    start = params, optimizer.init(params)
    return jax.lax.scan(update, start, (batches, jnp.arange(STEPS)))[0][0]


@jax.jit
def surprise(params: Any, words: jax.Array) -> jax.Array:
    hidden, kernel = last_layer(params, words)
    return losses.chunked("ce")(hidden, kernel, words[:, 1:])


def compare(seed: int = 0) -> dict[str, Scores]:
    rng = np.random.default_rng(seed)
    batches = sentences(rng, STEPS * BATCH, WRONG).reshape(STEPS, BATCH, -1)
    test = sentences(rng, 2000, 0.0)
    places = {
        "cross entropy": [],
        "dgce on every word": [GREETING, QUESTION, ANSWER],
        "dgce on the answers": [ANSWER],
    }
    scores = {}
    for name, robust in places.items():
        found = np.asarray(surprise(train(batches, np.isin(range(3), robust)), test))
        right, perplexity = np.exp(-found[:, ANSWER]).mean(), np.exp(found[:, GREETING].mean())
        scores[name] = Scores(float(right), float(perplexity))
    return scores


if __name__ == "__main__":
    for name, (right, perplexity) in compare().items():
        print(f"{right:.1%} right answers, perplexity {perplexity:.1f} on the greeting: {name}")
