"""Run the leaderboard. Run the same command again to resume.

python -m experiments.leaderboard
python -m experiments.leaderboard ce method-elr --seeds 1
"""

import functools
import tempfile
import warnings
from pathlib import Path

import click
import filelock

from experiments.leaderboard import _board
from experiments.leaderboard._columns import Columns, Sizes
from experiments.leaderboard._rows import ROWS, Row
from experiments.papers._datasets import make_tiny
from jaxnoise import DataWarning, InputError, TrainingError

FOLDER = click.Path(file_okay=False, path_type=Path)


@click.command()
@click.argument("keys", nargs=-1, type=click.Choice(list(ROWS)), metavar="[ROW]...")
@click.option("--seeds", default=3, type=click.IntRange(1), help="Seeds for each column.")
@click.option("--data", default="cifar10", help="CIFAR-10, with CIFAR-10N's labels.")
@click.option("--results", type=FOLDER, default=_board.FOLDER, help="Folder for result files.")
@click.option("--tiny", is_flag=True, help="A quick check on made-up data; nothing is kept.")
@click.pass_context
def main(
    context: click.Context, keys: tuple[str, ...], seeds: int, data: str, results: Path, tiny: bool
) -> None:
    """Train every loss and method, or the named rows, on frozen features of CIFAR-10."""
    scratch = Path(context.with_resource(tempfile.TemporaryDirectory()))
    columns, epochs = Columns(data, Sizes()), _board.EPOCHS
    if tiny:
        columns = Columns(str(make_tiny("cifar10", scratch)), Sizes(256, 100, 100), encoder=None)
        results, epochs = scratch, 2
    warnings.simplefilter("ignore", DataWarning)  # Some losses lose classes, as the scores show.
    problem = functools.cache(columns.problem)

    def run(row: Row, job: _board.Job) -> _board.Record:
        return _board.train(row, job, problem(job.column, job.seed), epochs)

    results.mkdir(parents=True, exist_ok=True)
    for key in keys or ROWS:
        try:
            with filelock.FileLock(results / f"{key}.lock", timeout=0):
                runs = _board.Runs(ROWS[key], results)
                runs.complete(seeds, functools.partial(run, runs.row))
        except filelock.Timeout:
            click.echo(f"{key}: another process is running it", err=True)
            continue
        except (InputError, TrainingError) as error:
            raise click.ClickException(f"{key}: {error}") from error
        means = runs.means() or {}
        click.echo(f"{key}: " + ", ".join(f"{name} {mean:.1f}" for name, mean in means.items()))


if __name__ == "__main__":
    main()
