"""Whether a point's output differs from that of its model at full precision, where no reference says so."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from axsweep.analysis.causes import FINGERPRINT
from axsweep.records.agreement import REDUCED_PRECISIONS
from axsweep.records.fingerprint import first_shape, same_output
from axsweep.records.series import Series

OUTPUT_FACTS = (FINGERPRINT, "model.sha256", "video.sha256", "engine.precision", "engine.model_precision")


class Output(NamedTuple):
    """Of one run."""

    series: Series
    facts: Mapping[str, str]  # at least OUTPUT_FACTS, where it has them

    @property
    def has_reduced_file(self) -> bool:
        return self.facts.get("engine.model_precision") in REDUCED_PRECISIONS

    @property
    def distance_from_original(self) -> tuple[bool, bool, int]:
        engine_settings = sum(key.startswith("backend.") for key in self.series.settings)
        return self.has_reduced_file, self.facts.get("engine.precision") in REDUCED_PRECISIONS, engine_settings


def differing_originals(outputs: Mapping[str, Output]) -> dict[str, Series]:
    """By the key of each output that differs from its original's, that original.

    An original is the point nearest to the default settings among those that ran the same model on the same video. A
    quantized file has a name of its own, so any full-precision model whose output has its shape may be its original.
    """
    known = {key: output for key, output in outputs.items() if FINGERPRINT in output.facts}
    by_model, by_shape = (defaultdict[object, list[Output]](list) for _ in range(2))
    for output in known.values():
        by_model[_model(output)].append(output)
        by_shape[_shape(output)] += [] if output.has_reduced_file else [output]
    nearest = {key: _nearest_to_original(group) for key, group in (by_model | by_shape).items()}
    found = {}
    for key, output in known.items():
        originals = (output.has_reduced_file and nearest[_shape(output)]) or nearest[_model(output)]
        if not any(same_output(each.facts[FINGERPRINT], output.facts[FINGERPRINT]) for each in originals):
            # A variant's name usually starts with its original's.
            found[key] = max(originals, key=lambda each: output.series.model.startswith(each.series.model)).series
    return found


def _nearest_to_original(outputs: Sequence[Output]) -> list[Output]:
    least = min((each.distance_from_original for each in outputs), default=None)
    return [each for each in outputs if each.distance_from_original == least]


def _model(output: Output) -> tuple[object, ...]:
    settings = repr([setting for setting in sorted(output.series.settings.items()) if setting[0].startswith("model.")])
    return output.facts.get("video.sha256"), output.series.model, output.facts.get("model.sha256"), settings


def _shape(output: Output) -> tuple[object, ...]:
    return output.facts.get("video.sha256"), first_shape(output.facts[FINGERPRINT])
