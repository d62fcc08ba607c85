"""experiments/leaderboard.md, from the rows' result files."""

import statistics
from pathlib import Path

from experiments.leaderboard._board import FOLDER, Runs
from experiments.leaderboard._columns import COLUMNS
from experiments.leaderboard._rows import ROWS
from experiments.papers._tables import markdown

TEXT = """\
# Leaderboard

<!-- Written by `python -m experiments.results_page` from experiments/results/. Do not edit. -->

Every loss, and every method that needs no image augmentation, trains the same small network on
10,000 CIFAR-10 images. [Losses](../docs/losses.md#which-to-choose) turns the table into advice. This is a reduced
protocol of our own, on frozen features, so its values cannot be compared with any paper's.

Each value is the test accuracy (%), averaged over the classes, as the mean ± deviation of {seeds}
seeds. The best of each column is bold. A name in *italics* is a [method](../docs/training.md#methods), and the
others are losses.

{table}

## The columns

| Column | Training labels |
| --- | --- |
| clean | The original ones. |
| sym40, sym80 | 40% or 80% are moved to any other class. |
| asym40 | 40% of five classes are moved to a similar class, such as cat to dog. |
| inst40 | About 40% are moved to a class that the image's pixels decide. |
| aggregate, worst | People's, from CIFAR-10N (Wei et al., 2022): the majority of three crowd workers, which is 9% wrong, and the worst of the three, which is 40% wrong. |
| long tail | The original ones, but the classes have from 4,030 examples down to 40. |
| corrected | The long tail's models again, predicting with [`prior="balanced"`](../docs/models.md#predicting). Some methods train that way and gain nothing. This column is not part of the mean. |

## How it is run

```sh
python -m experiments.leaderboard     # About {minutes:.0f} minutes on one core. Run it again to resume.
python -m experiments.results_page    # Rewrite this page.
```

The command needs CIFAR-10 with CIFAR-10N's labels, as `y_train_aggregate` and `y_train_worst` in
its [file](../docs/data.md#published-sets). It first spends about ten more minutes on encoding the images. Copies of the
command share out the rows, and every run is a line in `experiments/results/leaderboard/`.

- **Inputs.** The first 128 principal components of a frozen ImageNet ResNet-18's features.
- **Training.** A network with one hidden layer of 256 units trains for 40 epochs, in batches of 256,
  by AdamW with a weight decay of 0.1 and a cosine schedule. That is long enough to memorise: at
  sym40, cross entropy ends up fitting {memorised:.0f}% of the wrong labels. The last epoch is tested, on the
  first 4,000 test images. A seed draws the weights, the order and the injected noise.
- **Settings.** A row chooses between the learning rates 0.003 and 0.01, and most rows also between
  the library's defaults and one other setting. It takes the candidate that agrees most with 2,000
  held-out noisy labels, at sym40 and asym40 with seed 0, and uses it in every column.
- **Methods.** Co-teaching and JoCoR estimate the noise rate, and are not told it. `f_divergence`
  keeps a fifth of the rows back to pick its epoch. `crossfit` and `judged` add Gaussian noise to
  their inputs, as they do by default. GJS, DivideMix and the starred complementary losses compare
  augmented views of an image, so they are left out.
- **Which code made it.** `auto_dgce` and `truncated_gce` were run on a draft of release 3.0 that has
  their present rules (commit 611f6f6), and `judged` and `crossfit` on a later draft (b79079b). All
  other rows are from release 2.0's drafts.
- **Our own rows had more tuning.** `auto_dgce`, `crossfit` and `judged` were developed on cases like
  these, with true labels to judge by, and the papers' rows were developed for other networks.
"""  # noqa: E501 (A table's row cannot be wrapped.)


def page(folder: Path = FOLDER) -> str:
    every = [Runs(row, folder) for row in ROWS.values()]
    done = [(runs, means) for runs in every if (means := runs.means())]
    done.sort(key=lambda pair: -sum(pair[1].values()))
    best = {column: max(means[column] for _, means in done) for column in COLUMNS}
    corrected = {runs: runs.values("long tail", "corrected") for runs, _ in done}
    best_corrected = max(corrected.values(), key=statistics.fmean)
    rows = [["Row", "Mean", *COLUMNS, "corrected", "Chosen settings"]]
    for runs, means in done:
        name = f"_{runs.row.name}_" if runs.row.is_method else runs.row.name
        cells = [_cell(runs.values(column), means[column] == best[column]) for column in COLUMNS]
        cells.append(_cell(corrected[runs], corrected[runs] is best_corrected))
        settings = {"rate": runs.chosen.learning_rate, **runs.chosen.settings}
        chosen = ", ".join(f"{key} {_setting(value)}" for key, value in settings.items())
        rows.append([name, f"{statistics.fmean(means.values()):.1f}", *cells, chosen])
    missing = ", ".join(runs.row.key for runs in every if not runs.means())
    seeds = {len(runs.values(column)) for runs, _ in done for column in COLUMNS}
    return TEXT.format(
        seeds=" or ".join(map(str, sorted(seeds))),
        table=markdown(rows) + (f"\n\nNot run: {missing}." if missing else ""),
        minutes=sum(record["seconds"] for runs in every for record in runs.records) / 60,
        memorised=statistics.fmean(Runs(ROWS["ce"], folder).values("sym40", "wrong_labels_fitted")),
    )


def _cell(values: list[float], is_best: bool) -> str:
    mean = f"{statistics.fmean(values):.1f}"
    spread = f" ± {statistics.stdev(values):.1f}" if len(values) > 1 else ""
    return (f"__{mean}__" if is_best else mean) + spread


def _setting(value: float | bool) -> str:
    return str(value).lower() if isinstance(value, bool) else f"{value:.4g}"
