"""Every experiment, in the order of the results page."""

from experiments.papers import _apl, _complementary, _dgce, _ours

SECTIONS = {
    "Our own experiments": _ours.EXPERIMENTS,
    "The DGCE paper": _dgce.EXPERIMENTS,
    "Normalized losses (Ma et al., 2020)": _apl.EXPERIMENTS,
    "Complementary losses (Wang et al., 2021)": _complementary.EXPERIMENTS,
}
EXPERIMENTS = {experiment.name: experiment for each in SECTIONS.values() for experiment in each}
