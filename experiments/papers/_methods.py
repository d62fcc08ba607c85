"""Each method under its official recipe, with the settings that depend on the noise."""

from typing import Any

from experiments.papers._experiment import Cell, noise_of, rate_of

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


def method_cell(dataset: str, row: str, column: str, loss: str | None = None) -> Cell:
    method, asymmetric = METHODS[row], column.startswith("asym")
    settings = _per_noise(method, dataset, asymmetric, rate_of(column))
    noise = noise_of(column, inclusive=True)
    return Cell(dataset, f"{method}-{dataset}", loss, method, noise, settings=settings)


def _per_noise(method: str, dataset: str, asymmetric: bool, rate: float) -> dict[str, Any]:
    """What the authors' code changes with the noise, for the cells that our tables hold."""
    match method:
        case "gjs" if asymmetric:
            steps = {
                "schedule": "piecewise",
                "values": [0.4, 0.04, 0.004],
                "boundaries": [0.5, 0.75],
            }
            return {"optimizer.learning_rate": steps, "optimizer.weight_decay": 1e-4}
        case "dividemix":
            if dataset == "cifar10":
                weight = 0.0 if asymmetric or rate <= 0.2 else 25.0
            else:
                weight = 25.0 if rate <= 0.2 else 150.0
            return {"method.unlabelled_weight": weight, "method.confidence_penalty": asymmetric}
    return {}
