"""How labels were corrupted, estimated from predictions that never saw them."""

from typing import NamedTuple

import numpy as np
import scipy.sparse

# A class's noise rate is drawn towards the overall one as if by this many examples.
RATE_PRIOR = 20
SETTLING_ROUNDS = 3
MAX_SHARPENING = 8.0


class NoiseModel(NamedTuple):
    transition: np.ndarray  # [K, K]: P(given label | true class), a row for each true class.
    posterior: np.ndarray  # [N, K]: P(true class | input, given label).


def fit_noise_model(logits: np.ndarray, labels: np.ndarray, rounds: int = 60) -> NoiseModel:
    """Fit ``P(given | x) = softmax(scale * logits + bias) @ transition`` by EM.

    The scale and bias recalibrate the model, so an unsure model is not mistaken for noisy labels.
    What remains as noise is the disagreement that persists where the model is sure.
    """
    count, classes = logits.shape
    # Classes along the first axis: NumPy reduces over long rows much faster than over short ones.
    z = np.ascontiguousarray((logits - logits.mean(1, keepdims=True)).T, np.float32)
    by_label = scipy.sparse.csr_array(
        (np.ones(count, np.float32), (labels, np.arange(count))), shape=(classes, count)
    )
    # Start by blaming the labels for every disagreement. From below, EM crawls under heavy noise.
    disagreements = np.bincount(z.argmax(0) * classes + labels, minlength=classes**2)
    transition = smoothed_transition(disagreements.reshape(classes, classes))
    scale, bias = 1.0, np.zeros((classes, 1), np.float32)
    for number in range(rounds):
        belief = scale * z + bias
        belief = np.exp(np.maximum(belief - belief.max(0), -60))
        belief /= belief.sum(0)
        posterior = belief * transition.astype(np.float32)[:, labels]
        posterior /= posterior.sum(0)
        if number >= SETTLING_ROUNDS:
            transition = smoothed_transition((by_label @ posterior.T).T)
        if number % 2:
            bias += np.log((posterior.sum(1) + 2) / (belief.sum(1) + 2))[:, None]
        else:
            scale = _newton_step(scale, z, belief, posterior)
    return NoiseModel(transition, posterior.T)


def _newton_step(scale: float, z: np.ndarray, belief: np.ndarray, posterior: np.ndarray) -> float:
    expected = (belief * z).sum(0)
    slope = ((posterior - belief) * z).sum()
    curvature = (belief * (z - expected) ** 2).sum() + 1e-6
    return float(np.clip(scale + slope / curvature, scale / 2, min(2 * scale, MAX_SHARPENING)))


def smoothed_transition(counts: np.ndarray) -> np.ndarray:
    """Rows of ``[true, given]`` counts as probabilities, drawn towards symmetric noise."""
    classes = len(counts)
    elsewhere = 1 - np.eye(classes)
    flips = counts * elsewhere
    flipped, sizes = flips.sum(1, keepdims=True), counts.sum(1, keepdims=True)
    overall = (flipped.sum() + 0.5) / (sizes.sum() + 1)
    rate = (flipped + RATE_PRIOR * overall) / (sizes + RATE_PRIOR)
    spread = classes / 2 + 2  # About half an example for each wrong class.
    destination = (flips + spread * elsewhere / (classes - 1)) / (flipped + spread)
    return (1 - rate) * (1 - elsewhere) + rate * destination


def log_shares(counts: np.ndarray) -> np.ndarray:
    """The log of each class's share, finite even for an empty class."""
    return np.log((counts + 1) / (counts + 1).sum()).astype(np.float32)
