"""Short names for series: what a reader needs to tell them apart, and no more."""

import json
from collections.abc import Iterable
from typing import Any

from axsweep.records.series import Series


def fields_of(series: Series) -> dict[str, Any]:
    """Everything that identifies a series, flat. A setting at its default is absent."""
    own = ("track", "machine", "cpu_model", "cpu_count", "producer", "model", "video", "backend", "cores")
    return {**{name: getattr(series, name) for name in own}, **series.settings}


def spelt(value: Any) -> str:
    return value if isinstance(value, str) else json.dumps(value, separators=(",", ":"))


def labels(all_series: Iterable[Series], *, cores: bool = True) -> dict[str, str]:
    """By series id: `yunet on traffic cores=4`, then whatever else differs among those with its model and video."""
    families: dict[tuple[str, str], dict[str, dict[str, str]]] = {}
    for series in all_series:
        fields = {name: spelt(value) for name, value in fields_of(series).items()}
        families.setdefault((series.model, series.video), {})[series.id] = fields
    several_machines = len({fields["machine"] for family in families.values() for fields in family.values()}) > 1
    named = {}
    for place, family in families.items():
        names = [*(["cores"] if cores else []), *(["machine"] if several_machines else [])]
        names += _telling_apart(list(family.values()), ["cores", *names])
        for key, fields in family.items():
            named[key] = " ".join([" on ".join(place), *(f"{name}={fields[name]}" for name in names if name in fields)])
    return named


def _telling_apart(family: list[dict[str, str]], given: list[str]) -> list[str]:
    """Each further name that separates more of them. One that says nothing new, as a CPU beside its host, doesn't."""
    chosen = list(given)

    def kinds(names: list[str]) -> int:
        return len({tuple(fields.get(name) for name in names) for fields in family})

    for name in dict.fromkeys(["backend", "track", *(name for fields in family for name in fields)]):
        if (so_far := kinds(chosen)) == len(family):
            break
        if kinds([*chosen, name]) > so_far:
            chosen.append(name)
    return chosen[len(given) :]
