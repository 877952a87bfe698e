"""Whether a series' output has changed, from the fingerprints of its runs."""

from collections.abc import Mapping, Sequence

from axsweep.analysis.nights import counts
from axsweep.gate.baseline import FEWEST_SWEEPS
from axsweep.records.fingerprint import kind_of, same_output
from axsweep.records.series import Sample

FINGERPRINTS = "output."  # a fingerprint has a name with this prefix, and is compared only with its name and kind


def changed_outputs(
    sweeps: Sequence[list[Sample]], fingerprints: Mapping[str, Mapping[str, str]], *, present: bool = False
) -> tuple[Sample | None, list[Sample]]:
    """The last run with the stable output, if any, and a run of each sweep that has had another since it became stable.

    An output is stable once a series' first two sweeps, or any five in a row, have had it. An accepted sweep's output
    takes a stable one's place at once. With `present`, so does that of the sweep before the last.
    """
    runs = [run for samples in sweeps if (run := next(filter(counts, samples), None))] if fingerprints else []
    found = [fingerprints.get(run.run, {}) for run in runs]
    if all(each is found[0] or each == found[0] for each in found):
        return runs[-1] if len(runs) > 1 and found[0] else None, []
    accepted = {samples[0].sweep for samples in sweeps if any(run.accepted for run in samples)}
    accepted |= {run.sweep for run in runs[-2:-1] if present}
    before, changed = None, list[Sample]()
    by_kind = [{(name, kind_of(value)): value for name, value in each.items()} for each in found]
    for kind in sorted({kind for each in by_kind for kind in each}, key=lambda kind: kind in by_kind[-1]):
        nights = [(run, each[kind]) for run, each in zip(runs, by_kind, strict=True) if kind in each]
        last_good, others = _changed(nights, accepted)
        before, changed = last_good if others or not changed else before, changed + others
    return before, sorted(set(changed), key=runs.index)


def _changed(nights: list[tuple[Sample, str]], accepted: set[str]) -> tuple[Sample | None, list[Sample]]:
    stable: str | None = None
    last_good, changed, streak_began = None, list[Sample](), 0
    for index, (run, fingerprint) in enumerate(nights):
        if stable is None:
            if not same_output(fingerprint, nights[streak_began][1]):
                streak_began = index
            elif index + 1 - streak_began >= (FEWEST_SWEEPS if streak_began else 2):
                stable, last_good = fingerprint, run
        elif run.sweep in accepted:
            stable, last_good, changed = fingerprint, run, []
        elif same_output(fingerprint, stable):
            last_good = run
        else:
            changed.append(run)
    return last_good, changed
