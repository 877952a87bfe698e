"""The search of `tune`, on made-up figures."""

import math
import random
from itertools import product

import pytest

from axsweep.analysis.tuning import BATCH, WINDOW, Trial, search

THREADS = "backend.threads"


def grid(families, threads=(1, 2, 4), batches=(1, 2, 4, 8), windows=(1, 2, 4, 8, 16, 32)):
    counts = [dict(zip((THREADS, BATCH, WINDOW), each, strict=True)) for each in product(threads, batches, windows)]
    fitting = [each for each in counts if each[BATCH] == 1 or each[WINDOW] >= 2 * each[BATCH]]
    return [Trial({"backend": family, **each}, each) for family in families for each in fitting]


def searched(trials, fps_of, *, max_p99_ms=None, differs=lambda trial: False, noise=0.0, seed=0):
    """The winner. A frame's latency follows from Little's law."""
    rounds, chance = search(trials, {WINDOW: 4}, max_p99_ms), random.Random(seed)
    try:
        while True:
            measured, checks_answers = next(rounds)
            for trial in measured:
                if not (fps := fps_of(trial)):
                    trial.cannot_run = "not here"
                    continue
                trial.fps_of_runs.append(fps * chance.lognormvariate(0, noise))
                trial.p99_ms_of_runs.append(1000 * trial.counts[WINDOW] / fps)
                trial.answers_differ |= checks_answers and differs(trial)
    except StopIteration as end:
        return end.value


def hill(peaks, **best):
    """Each doubling away from the best counts costs a tenth."""
    best = {THREADS: 1, BATCH: 1, WINDOW: 4} | best

    def fps_of(trial):
        steps = sum(abs(math.log2(count / best[key])) for key, count in trial.counts.items())
        return peaks[trial.fields["backend"]] * 0.9**steps

    return fps_of


def runs_of(trials, family):
    return sum(len(trial.fps_of_runs) for trial in trials if trial.fields["backend"] == family)


@pytest.mark.parametrize("seed", range(20))
def test_it_finds_the_top_of_a_noisy_hill_in_few_runs(seed):
    chance, trials = random.Random(seed), grid("abc")
    best = chance.choice(trials).counts
    fps_of = hill({family: chance.uniform(100, 300) for family in "abc"}, **best)
    winner = searched(trials, fps_of, noise=0.01, seed=seed)
    assert fps_of(winner) >= 0.95 * max(map(fps_of, trials))
    assert sum(runs_of(trials, family) for family in "abc") < len(trials) / 2


def test_a_slow_family_and_one_that_disagrees_get_one_run_each():
    trials = grid(["slow", "wrong", "good", "absent"])
    fps_of = hill({"slow": 100, "wrong": 900, "good": 300, "absent": 0})
    winner = searched(trials, fps_of, differs=lambda trial: trial.fields["backend"] == "wrong")
    assert (winner.fields["backend"], runs_of(trials, "slow"), runs_of(trials, "wrong")) == ("good", 1, 1)


def test_close_points_are_measured_more_often_than_the_rest():
    trials = grid("ab")
    searched(trials, hill({"a": 100, "b": 99}))
    by_runs = sorted(trials, key=lambda trial: -len(trial.fps_of_runs))
    assert [(trial.fps, len(trial.fps_of_runs) > 2) for trial in by_runs[:3]] == [(100, True), (99, True), (90, False)]


def test_a_winner_whose_own_answers_differ_gives_way_to_the_next():
    def differs(trial):
        return trial.counts[BATCH] > 1

    assert searched(grid("a"), hill({"a": 100}, **{BATCH: 2, WINDOW: 8}), differs=differs).counts[BATCH] == 1


def test_a_limit_on_latency_narrows_the_window_or_leaves_no_winner():
    assert searched(grid("a"), hill({"a": 100}), max_p99_ms=13).counts == {THREADS: 1, BATCH: 1, WINDOW: 1}
    assert searched(grid("a"), hill({"a": 100}), max_p99_ms=1) is None
