"""Time a model's layers with OpenVINO's performance counters."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from axsweep.records.outcome import Layer


def layers_of(request: Any, feeds: Sequence[dict[int, Any]], left_out: int, keeps_means: bool) -> list[Layer]:
    """Each node's mean time per run, over all but the first `left_out` feeds.

    The counters are of the last run, or if `keeps_means`, as on the CPU, the means of all the runs so far.
    """
    totals_ms: dict[tuple[str, str], float] = defaultdict(float)
    # With means, the total is that at the end, less that after the runs that are left out.
    weights = {left_out: -left_out, len(feeds): len(feeds)}
    for count, feed in enumerate(feeds, 1):
        request.infer(feed)
        weight = weights.get(count, 0) if keeps_means else int(count > left_out)
        for node in request.profiling_info if weight else ():
            if node.status == node.Status.EXECUTED:
                totals_ms[node.node_name, node.node_type] += weight * node.real_time.total_seconds() * 1000
    return [Layer(*named, max(total_ms, 0) / (len(feeds) - left_out)) for named, total_ms in totals_ms.items()]
