"""Read the words of `ab`: one key with two values, and any matrix."""

from typing import NamedTuple

from axsweep.analysis.labels import spelt
from axsweep.config.keys import ResolvedConfig
from axsweep.config.matrix import Matrix, Words
from axsweep.config.overrides import DELETE
from axsweep.config.reading import resolve_assignments
from axsweep.config.sources import ConfigSources
from axsweep.errors import Faults
from axsweep.groups import grouped


class SideConfigs(NamedTuple):
    key: str
    names: list[str]  # `key=value`, for A and for B
    configs: list[ResolvedConfig]  # A's and then B's, point after point


def resolve_sides(words: Words, sources: ConfigSources) -> SideConfigs:
    """The key is the first that is given several values. Raises Faults."""
    faults: list[str] = []
    matrix = Matrix(words, sources, faults)
    assignments = matrix.expand()
    key, values = next(((key, values) for key, values in matrix.typed_axes.items() if len(values) > 1), ("", []))
    if len(values) != 2 and not faults:
        found = f"{key} has {len(values)}" if key else "no key here has more than one"
        faults.append(f"ab takes a key with two values first, such as git=main,. or backend.threads=1,2; {found}")
    if faults:
        raise Faults(faults)
    points = grouped(assignments, lambda assignment: repr(sorted((assignment | {key: None}).items())))
    # A point that a sweep file excludes for one side can't be compared.
    whole = [sides[0] for sides in points.values() if all(any(s[key] == value for s in sides) for value in values)]
    configs = resolve_assignments(matrix, [point | {key: value} for point in whole for value in values], faults)
    if faults or not configs:
        raise Faults(faults or [f"the sweep file excludes a value of {key} at every point"])
    return SideConfigs(key, [f"{key}={spelt(None if value is DELETE else value)}" for value in values], configs)
