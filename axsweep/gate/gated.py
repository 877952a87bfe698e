"""Which metrics the gate judges, and how large a change must be to count in each."""

import math
from typing import NamedTuple

from axsweep.analysis.units import meanings, metric_named
from axsweep.errors import UserError
from axsweep.gate.verdicts import Options
from axsweep.records.metrics import Metric
from axsweep.records.tails import SAMPLE_COUNTS
from axsweep.records.user_metrics import USER_PREFIX
from axsweep.store import History

OUTPUT = "output"  # not a number, but chosen with --metric as one is
SPEED_METRICS = ("fps", "latency_p50_ms")
LEAST_CHANGE_PCT = 3.0
# A tail moves far more between runs than a median does, and memory moves in whole blocks.
OWN_LEAST_CHANGE_PCT = {"loaded_p99_ms": 30.0, "peak_mem_mb": 10.0, "live_p99_ms": 30.0}
USER_LEAST_CHANGE_PCT = 1.0


class GatedMetric(NamedTuple):
    name: str
    unit: str
    sign: int  # 1 where higher is worse, else -1
    min_change: float  # as a share: 0.03 is 3%

    @property
    def is_timed(self) -> bool:
        """Whether a slow host can move it."""
        return self.unit in ("fps", "ms", "J") and not self.name.startswith(USER_PREFIX)

    def size_of(self, change: float, side: int = 1) -> float:
        """The logarithm of a change by this share for the worse, or with side -1 for the better."""
        return abs(math.log1p(side * self.sign * change)) - 1e-9  # so that exactly this change counts

    def size_of_loss(self, share: float) -> float:
        """The same for a loss of this share, or of the least change if that is more."""
        return self.size_of(max(share, self.min_change))


def gated_metrics(history: History, options: Options) -> list[GatedMetric]:
    """The numbers that `options` names, or else the default ones."""
    own = history.user_metrics()  # one for each unit that a name has had
    asked = [name for name in dict.fromkeys(options.metrics) if name != OUTPUT]
    named = [
        metric_named(each)
        for name in asked
        for each in (meanings(name, own) if name.startswith(USER_PREFIX) else [name])
    ]
    defaults = [metric for metric in map(metric_named, (*SPEED_METRICS, *OWN_LEAST_CHANGE_PCT, *own)) if metric.better]
    return [gated(metric, options) for metric in (named if options.metrics else defaults)]


def gated(metric: Metric, options: Options) -> GatedMetric:
    """`--min-change` is for speed, and for metrics that are named. For the others it can only be less strict."""
    if metric.better is None:
        raise UserError(f"{metric.name} is neither better high nor better low; give it a limit, with --min or --max")
    usual = USER_LEAST_CHANGE_PCT if metric.name.startswith(USER_PREFIX) else LEAST_CHANGE_PCT
    least_pct = OWN_LEAST_CHANGE_PCT.get(metric.name, usual)
    if (given := options.min_change_pct) is not None:
        least_pct = given if options.metrics or metric.name in SPEED_METRICS else max(given, least_pct)
    return GatedMetric(metric.name, metric.unit, 1 if metric.better == "lower" else -1, least_pct / 100)


def gates_output(options: Options) -> bool:
    return not options.metrics or OUTPUT in options.metrics


def metrics_read(history: History, options: Options) -> list[str]:
    """The columns of the judged sweep's samples: the gated metrics, then those that only have a limit."""
    limited = [metric_named(limit.metric).name for limit in options.limits]
    limited += [SAMPLE_COUNTS[name] for name in limited if name in SAMPLE_COUNTS]
    return list(dict.fromkeys([*(metric.name for metric in gated_metrics(history, options)), *limited]))
