"""Each method under its official recipe, with the settings that depend on the noise."""

from experiments.papers._experiment import Cell, noise_of

METHODS = {
    "mixup": "mixup",
    "ELR": "elr",
    "GJS": "gjs",
    "Co-teaching": "coteaching",
    "JoCoR": "jocor",
    "f-divergence": "f_divergence",
    "SAT": "sat",
    "DivideMix": "dividemix",
    "NLNL": "nlnl",
    "M-correction": "m_correction",
}
# The authors' code changes these for asymmetric noise.
GJS_ASYMMETRIC = {
    "optimizer.learning_rate": {
        "schedule": "piecewise",
        "values": [0.4, 0.04, 0.004],
        "boundaries": [0.5, 0.75],
    },
    "optimizer.weight_decay": 1e-4,
}


def method_cell(dataset: str, row: str, column: str, loss: str | None = None) -> Cell:
    method, noise = METHODS[row], noise_of(column, inclusive=True)
    settings = GJS_ASYMMETRIC if method == "gjs" and column.startswith("asym") else {}
    return Cell(dataset, f"{method}-{dataset}", loss, method, noise, settings=settings)
