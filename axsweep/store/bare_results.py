"""What a BenchmarkResult with no run around it shows of itself: who made it, and when."""

from pathlib import PurePath
from typing import Any

from axsweep.errors import UserError
from axsweep.records.typed import flatten

_SECTIONS = {"latency", "throughput", "device_throughput", "host_device", "per_operator", "occupancy"}
_ONLY_FROM_AXSWEEP = {"throughput.loaded_p99_ms", "throughput.fps_interval_pct", "latency.p50_interval_pct"}
_DATE_KEYS = ("started_at", "timestamp", "date")


def is_bare(document: dict[str, Any]) -> bool:
    return "result" not in document and not _SECTIONS.isdisjoint(document)


def producer_of(result: dict[str, Any], *, bare: bool) -> str:
    """The producer that the result proves. Raises UserError where there is none, as one is never guessed.

    A line's default is axsweep, which holds if its result has nothing that the producers mean differently.
    """
    found = flatten(result)
    if result.get("producer") in ("axsweep", "voyager"):
        return str(result["producer"])
    if not _ONLY_FROM_AXSWEEP.isdisjoint(found):
        return "axsweep"
    if any(key.endswith(".operator_class") and value == "AxRuntimeModel" for key, value in found.items()):
        return "voyager"
    if bare or "occupancy.device_pct" in found:
        raise UserError("the result doesn't show who made it; give producer=axsweep or producer=voyager")
    return "axsweep"


def date_of(document: dict[str, Any], path: PurePath | None) -> str | None:
    """The date that a bare result states, or else the one in its path, as it is spelt there."""
    from axsweep.store.dates import date_in_path

    stated = [str(document[key]) for key in _DATE_KEYS if document.get(key)] if is_bare(document) else []
    return stated[0] if stated else date_in_path(path) if path else None
