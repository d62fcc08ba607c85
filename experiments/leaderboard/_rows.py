"""The leaderboard's rows, and the settings that each may choose among."""

from typing import Any, NamedTuple

from jaxnoise import losses, methods

LEARNING_RATES = (3e-3, 1e-2)

Settings = dict[str, Any]

# A row's first candidates have the library's defaults, and its others have these. They are another
# published setting where there is one, and otherwise a step towards ignoring more labels.
SECOND_SETTINGS: dict[str, Settings] = {
    "gce": {"q": 0.9},
    "dal": {"q_start": 0.6, "q_end": 1.5},
    "truncated_gce": {"k": 0.1},
    "sce": {"alpha": 0.1, "beta": 1.0},
    "poly1": {"epsilon": 10.0},
    "tce": {"order": 2},
    "js": {"pi": 0.7},
    "btl": {"t1": 0.2, "t2": 1.2},
    "ngce": {"q": 0.7},
    "nce+rce": {"beta": 1.0},
    "nce+mae": {"beta": 10.0},
    "nfl+rce": {"beta": 10.0},
    "nfl+mae": {"beta": 10.0},
    "ngce+rce": {"beta": 10.0},
    "ngce+mae": {"beta": 10.0},
    "agce": {"a": 4.0, "q": 0.2},
    "aul": {"a": 3.0, "q": 0.1},
    "ael": {"a": 3.5},
    "nce+agce": {"beta": 4.0},
    "ce+sr": {"tau": 0.1, "lambda0": 4.0, "r": 5, "rho": 2.0, "normalize": False},
    "ce+lc": {"tau": 1 / 1.5},
    "amse": {"a": 10.0},
    "jal_ce": {"a": 10.0},
    "jal_fl": {"a": 10.0},
    "eps_ce+mae": {"alpha": 0.02, "m": 1e3},
    "eps_fl+mae": {"alpha": 0.02, "m": 1e3},
    "method-mixup": {"alpha": 32.0},
    "method-elr": {"weight": 7.0, "decay": 0.9},
    "method-coteaching": {"forget_scale": 1.25},
    "method-jocor": {"weight": 0.65},
    "method-f_divergence": {"warmup": 0.1},
    "method-sat": {"warmup": 0.1},
    "method-nlnl": {"negatives": 1},
    "method-m_correction": {"warmup": 0.1},
    "method-complementary": {"warmup": 0.05},
}
# Plain training is the losses' rows. Two compare views of an image, and the last is for text.
LEFT_OUT = ("plain", "gjs", "dividemix", "judged_ridge")
# The starred form needs augmented views too.
FIXED_SETTINGS: dict[str, Settings] = {"complementary": {"starred": False}}
DGCE_RANGES = ((0.6, 1.5), (0.8, 2.0))  # The paper's, for CIFAR-100 and CIFAR-10.


class Candidate(NamedTuple):
    learning_rate: float
    settings: Settings


class Row(NamedTuple):
    """A loss or a method. A method's key has a prefix, since ``nlnl`` names one of each."""

    key: str
    name: str
    fixed: Settings

    @property
    def is_method(self) -> bool:
        return self.key.startswith("method-")

    @property
    def candidates(self) -> list[Candidate]:
        choices = [{}, SECOND_SETTINGS[self.key]] if self.key in SECOND_SETTINGS else [{}]
        return [Candidate(rate, self.fixed | each) for each in choices for rate in LEARNING_RATES]

    def method(self, settings: Settings) -> methods.Method:
        if self.is_method:
            return methods.bind(self.name, **settings)
        return methods.Plain(losses.bind(self.name, **settings))


ROWS = {
    row.key: row
    for row in (
        *(Row(name, name, {}) for name in losses.names() if name != "dgce"),
        *(Row(f"dgce-{a:g}-{b:g}", "dgce", {"q_start": a, "q_end": b}) for a, b in DGCE_RANGES),
        *(
            Row(f"method-{name}", name, FIXED_SETTINGS.get(name, {}))
            for name in methods.names()
            if name not in LEFT_OUT
        ),
    )
}
