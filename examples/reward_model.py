"""A reward model, trained on preferences of which 30% are the wrong way round.

    python -m examples.reward_model

The answers are made-up vectors, so that their true order is known. Each loss trains the same
network for the same steps, and is scored on how many new pairs it puts in the true order.
"""

import flax.linen as nn
import jax
import numpy as np
import optax

import jaxnoise
from jaxnoise import losses

PAIRS, FEATURES, SWAPPED = 4096, 16, 0.3
EPOCHS, BATCH = 40, 256
STEPS = PAIRS // BATCH

Pairs = dict[str, np.ndarray]


class Margin(nn.Module):
    """How much more reward the chosen answer gets: the logit that it is the better one."""

    @nn.compact
    def __call__(self, pairs: Pairs) -> jax.Array:
        reward = nn.Sequential([nn.Dense(128), nn.relu, nn.Dense(1)])
        return (reward(pairs["chosen"]) - reward(pairs["rejected"]))[..., 0]


def make_pairs(rng: np.random.Generator, swapped: float) -> Pairs:
    first, second = rng.normal(size=(2, PAIRS, FEATURES)).astype(np.float32)
    worth = [x[:, :8].sum(1) + np.abs(x[:, 8:12]).sum(1) for x in (first, second)]
    keep = ((worth[0] > worth[1]) != (rng.random(PAIRS) < swapped))[:, None]
    return {"chosen": np.where(keep, first, second), "rejected": np.where(keep, second, first)}


def score(loss: losses.Loss, label: float, seed: int = 0) -> float:
    rng, devices = np.random.default_rng(seed), jax.devices()[:1]
    train, test = make_pairs(rng, SWAPPED), make_pairs(rng, 0.0)
    optimizer = optax.adam(optax.cosine_decay_schedule(1e-2, EPOCHS * STEPS))
    init, step = jaxnoise.pmap_trainer(Margin(), loss, optimizer, devices=devices)
    state = init(jax.random.key(seed), train)
    for _ in range(EPOCHS):
        for rows in rng.permutation(PAIRS).reshape(STEPS, len(devices), -1):
            batch = {name: answers[rows] for name, answers in train.items()}
            state, _ = step(state, batch, np.full(rows.shape, label))
    params = jax.tree.map(lambda copies: np.asarray(copies)[0], state.params)
    return float(np.mean(np.asarray(Margin().apply({"params": params}, test)) > 0))


def compare(seed: int = 0) -> dict[str, float]:
    logistic = losses.binary("ce")
    robust = losses.bind(losses.binary("dgce"), epochs=EPOCHS, steps_per_epoch=STEPS)
    return {
        "logistic": score(logistic, 1, seed),
        "logistic, labels smoothed to 0.9": score(logistic, 0.9, seed),
        "logistic, labels smoothed to 0.7": score(logistic, 0.7, seed),
        "dgce": score(robust, 1, seed),
    }


if __name__ == "__main__":
    for name, share in compare().items():
        print(f"{share:.1%} of new pairs in the true order: {name}")
