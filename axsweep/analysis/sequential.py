"""An interval for a mean that stays valid however often it is looked at, and the verdict that it gives."""

import math
from collections.abc import Sequence
from statistics import fmean
from typing import Literal, NamedTuple

from axsweep.analysis.intervals import Interval
from axsweep.student_t import variance

FALSE_ALARMS = 0.01  # the chance of "worse" between equal sides, in a whole command
FALSE_PASSES = 0.05  # the chance of "no worse" for a loss of just the least change
# A test is quickest for an effect of about so many standard deviations. A pass must clear only the least change.
_ALARM_EFFECT, _PASS_EFFECT = 2.0, 1.0

Verdict = Literal["worse", "better", "no worse", "undecided"]


def anytime_interval(values: Sequence[float], tail: float, effect: float) -> Interval:
    """The chance that a given end ever passes the true mean, as values are added, is `tail`. Too few give no ends.

    It is Student's, mixed over effects of about `effect` standard deviations (Wang and Ramdas 2024, theorem 4.9).
    """
    count, mean, c2 = len(values), fmean(values), effect**-2
    q = ((2 * tail) ** 2 * c2 / (count + c2)) ** (1 / count)
    if (room := (count + c2) * q - c2) <= 0:
        return Interval(mean)
    half = math.sqrt(variance(values) * (count - 1) / count * (count + c2) * (1 - q) / room)
    return Interval(mean, mean - half, mean + half)


class Judged(NamedTuple):
    verdict: Verdict
    loss: Interval  # each end holds at 95%, and so both at 90%
    settled: bool  # False while more pairs are worth their time


def judge_losses(losses: Sequence[float], least_loss: float, least_gain: float, tests: int) -> Judged:
    """`losses` has one figure a pair, positive where B was worse. So many `tests` share the budget of false alarms.

    "No worse" needs no such sharing, since B passes only if it passes every test.
    """
    loss = anytime_interval(losses, FALSE_PASSES, _PASS_EFFECT)
    strict = anytime_interval(losses, FALSE_ALARMS / tests, _ALARM_EFFECT)
    if strict.low is not None and strict.low > 0 and loss.value >= least_loss:
        return Judged("worse", loss, True)
    if strict.high is not None and strict.high < 0 and -loss.value >= least_gain:
        return Judged("better", loss, True)
    if loss.high is not None and loss.high < least_loss:
        return Judged("no worse", loss, -loss.value < least_gain)
    return Judged("undecided", loss, False)
