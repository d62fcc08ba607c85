"""Time whole ``fit`` epochs. Run it on an idle machine; speed.md has the figures.

python -m experiments.benchmark cnn4 resnet18   # beside PyTorch, which must be installed
python -m experiments.benchmark losses sizes sweeps vocabulary
"""

import argparse
import json
import os
from pathlib import Path

from experiments.benchmarks.training import CPU_EPOCH_STEPS, OTHERS, in_new_process, measure

RESULTS = Path(__file__).parent / "results" / "benchmarks"


def main() -> None:
    parser = argparse.ArgumentParser(description="Time whole fit epochs.")
    parser.add_argument("names", nargs="+", choices=[*CPU_EPOCH_STEPS, *OTHERS])
    parser.add_argument("--repeats", type=int, default=5)
    parser.add_argument("--results", type=Path, default=RESULTS)
    args = parser.parse_args()
    # As the command line does; and PyTorch needs its share of a GPU's memory.
    cores = os.cpu_count() or 1
    os.environ.setdefault("JAX_NUM_CPU_DEVICES", str(min(1 << (cores.bit_length() - 1), 8)))
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    args.results.mkdir(parents=True, exist_ok=True)
    for name in args.names:
        figures = in_new_process(measure, name, args.repeats)
        text = json.dumps(figures, indent=1)
        print(name, text, flush=True)
        (args.results / f"{figures['platform']}-{name}.json").write_text(text + "\n")


if __name__ == "__main__":
    main()
