"""Two-component mixtures that tell right labels from wrong ones by their losses. NumPy, float64."""

from typing import NamedTuple

import numpy as np

TABLE_SIZE = 100


def cross_entropies(logits: np.ndarray, labels: np.ndarray) -> np.ndarray:
    shifted = logits - logits.max(-1, keepdims=True)
    log_total = np.log(np.exp(shifted).sum(-1, dtype=np.float64))
    return log_total - shifted[np.arange(len(labels)), labels]


def min_max_scale(losses: np.ndarray) -> np.ndarray:
    return (losses - losses.min()) / (np.ptp(losses) or 1.0)


class Gaussians(NamedTuple):
    weights: np.ndarray
    means: np.ndarray
    variances: np.ndarray

    def posterior(self, x: np.ndarray) -> tuple[np.ndarray, float]:
        """Each point's responsibilities ``[N, 2]``, and the mean log-likelihood."""
        deviation = (x[:, None] - self.means) ** 2 / self.variances
        joint = np.log(self.weights) - (np.log(2 * np.pi * self.variances) + deviation) / 2
        total = np.logaddexp(joint[:, 0], joint[:, 1])
        return np.exp(joint - total[:, None]), total.mean()


def fit_gaussians(x: np.ndarray) -> Gaussians:
    """DivideMix's fit, whose early stop and variance floor are part of the method."""

    def maximise(responsibilities: np.ndarray) -> Gaussians:
        mass = responsibilities.sum(0) + 1e-15
        means = x @ responsibilities / mass
        variances = (responsibilities * (x[:, None] - means) ** 2).sum(0) / mass
        return Gaussians(mass / mass.sum(), means, variances + 5e-4)

    upper = _two_means(x)
    mixture, previous = maximise(np.stack([~upper, upper], axis=1).astype(float)), -np.inf
    for _ in range(10):
        responsibilities, likelihood = mixture.posterior(x)
        mixture = maximise(responsibilities)
        if abs(likelihood - previous) < 0.01:
            break
        previous = likelihood
    return mixture


def _two_means(x: np.ndarray) -> np.ndarray:
    """Lloyd's iteration from the two ends of the range: a mask of the upper cluster."""
    upper = x > (x.min() + x.max()) / 2
    while not np.array_equal(upper, moved := x > (x[upper].mean() + x[~upper].mean()) / 2):
        upper = moved
    return upper


def clean_probabilities(scaled: np.ndarray) -> np.ndarray:
    """The posterior of the Gaussian of smaller mean, for losses scaled to [0, 1]."""
    if not np.ptp(scaled) > 1e-9:  # Constant losses, or NaN: no evidence against any label.
        return np.ones_like(scaled)
    mixture = fit_gaussians(scaled)
    return mixture.posterior(scaled)[0][:, mixture.means.argmin()]


class Betas(NamedTuple):
    weights: np.ndarray
    a: np.ndarray
    b: np.ndarray

    def joint(self, x: np.ndarray) -> np.ndarray:
        from scipy.stats import beta

        return self.weights * np.exp(beta.logpdf(x[:, None], self.a, self.b))


def fit_betas(x: np.ndarray) -> Betas:
    """M-correction's fit: ten rounds of EM by the method of moments."""
    mixture = Betas(np.array([0.5, 0.5]), np.array([1.0, 2.0]), np.array([2.0, 1.0]))
    for _ in range(10):
        responsibilities = np.maximum(mixture.joint(x), 1e-12)
        responsibilities /= responsibilities.sum(1, keepdims=True)
        mass = responsibilities.sum(0)
        mean = x @ responsibilities / mass
        variance = (responsibilities * (x[:, None] - mean) ** 2).sum(0) / mass
        # The floor keeps a component that has shrunk to one point finite.
        a = mean * (mean * (1 - mean) / np.maximum(variance, 1e-12) - 1)
        mixture = Betas(mass / mass.sum(), a, a * (1 - mean) / mean)
    return mixture


def noise_table(losses: np.ndarray) -> tuple[float, float, np.ndarray]:
    """The range of losses that the table spans, and the probability of a wrong label along it."""
    bottom, high = np.percentile(losses, [5, 95])
    low = bottom + 1e-5
    inner = losses[(losses >= bottom) & (losses <= high)]
    if len(inner) < 2 or not np.ptp(inner) > 1e-5:
        return low, low + 1, np.zeros(TABLE_SIZE)
    scaled = (inner - low) / (high - low + 1e-6)
    scaled = np.select([scaled >= 1, scaled <= 0], [0.999, 0.001], scaled)
    mixture = fit_betas(np.clip(scaled, 1e-4, 1 - 1e-4))
    joint = mixture.joint(np.linspace(1e-12, 1 - 1e-12, TABLE_SIZE))
    table = joint[:, 1] / (joint.sum(1) + 1e-12)
    table[table.argmax() :] = table.max()
    return low, high, table
