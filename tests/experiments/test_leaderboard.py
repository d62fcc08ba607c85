"""The leaderboard's choice of settings, its resuming, and its data."""

import numpy as np
import pytest
from click.testing import CliRunner

from experiments.leaderboard.__main__ import main
from experiments.leaderboard._board import Runs
from experiments.leaderboard._columns import COLUMNS, Columns, Sizes
from experiments.leaderboard._rows import ROWS, SECOND_SETTINGS
from experiments.papers._datasets import make_tiny


def made_up(job):
    """The held-out labels prefer the last candidate, and the test set the first."""
    rank = ROWS["gce"].candidates.index(job.candidate)
    return job.as_record() | {"held_out": 50 + rank, "test": 90 - 10 * rank + job.seed}


def test_settings_are_chosen_on_the_held_out_labels_alone(tmp_path):
    runs = Runs(ROWS["gce"], tmp_path)
    runs.complete(3, made_up)
    assert runs.chosen == (1e-2, {"q": 0.9})
    assert runs.means() == dict.fromkeys(COLUMNS, 61)


def test_an_interrupted_row_runs_each_job_once(tmp_path):
    done = []

    def interrupted_at_the_tenth(job):
        if len(done) == 10:
            raise KeyboardInterrupt
        done.append(job)
        return made_up(job)

    with pytest.raises(KeyboardInterrupt):
        Runs(ROWS["gce"], tmp_path).complete(3, interrupted_at_the_tenth)
    assert Runs(ROWS["gce"], tmp_path).means() is None
    Runs(ROWS["gce"], tmp_path).complete(3, lambda job: done.append(job) or made_up(job))
    # Three seeds of eight columns, and two columns for each of the three other candidates.
    assert len(set(map(repr, done))) == len(done) == 30


def test_every_candidate_can_be_built_and_no_row_has_over_four():
    assert SECOND_SETTINGS.keys() <= ROWS.keys()
    for row in ROWS.values():
        built = [row.method(candidate.settings) for candidate in row.candidates]
        assert len(built) <= 4
        assert len(set(map(repr, built))) == len(built) / 2


def test_held_out_rows_are_apart_and_as_noisy_as_the_others(tmp_path):
    columns = Columns(str(make_tiny("cifar10", tmp_path)), Sizes(100, 150, 50), encoder=None)
    for column, rate in [("clean", 0), ("sym80", 0.8), ("worst", 0.36), ("long tail", 0)]:
        train, held_out, _ = columns.problem(column, seed=0)
        assert len(train) == 100
        assert not set(train.ids) & set(held_out.ids)
        for part in (train, held_out):
            assert np.mean(part.labels != part.true_labels) == pytest.approx(rate, abs=0.1)
    assert np.bincount(train.labels)[:4].tolist() == [41, 24, 14, 9]


@pytest.mark.slow
def test_the_command_trains_a_row():
    result = CliRunner().invoke(main, ["method-auto_dgce", "--tiny", "--seeds", "1"])
    assert result.exit_code == 0, result.output
    assert float(result.stdout.split("clean ")[1].split(",")[0]) > 50
