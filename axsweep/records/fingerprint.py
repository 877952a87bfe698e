"""The text form of an output fingerprint, and whether two of them differ by more than rounding.

A fingerprint has one word per array, `LABEL:UNIT:N,N,...`. The label must match exactly. Each N is a summary of the
array in hundredths of the unit, which is about the array's standard deviation. One that starts with the word `clip`
covers frames from all over the clip. One without it, as version 0.1 wrote them, covers only the first frame.
"""

from collections.abc import Sequence

TOLERANCE = 0.05  # of a unit
WHOLE_CLIP = "clip"


def sketch_word(label: str, unit: float, summaries: Sequence[float]) -> str:
    """Rounded coarsely enough that the same output usually gives the same text."""
    shown = float(f"{unit:.2g}")
    return f"{label}:{shown:g}:{','.join(str(round(100 * value / shown)) if shown else '0' for value in summaries)}"


def kind_of(fingerprint: str) -> str:
    """Which frames it covers. Fingerprints of different kinds cannot be compared."""
    return WHOLE_CLIP if fingerprint.startswith(f"{WHOLE_CLIP} ") else "first frame"


def first_shape(fingerprint: str) -> str:
    """The label of its first array, such as `1x1000`."""
    return fingerprint.removeprefix(f"{WHOLE_CLIP} ").partition(":")[0]


def same_output(a: str, b: str) -> bool:
    """False only if they show a change, which two kinds never do. Text that isn't a fingerprint equals only itself."""
    if a == b or kind_of(a) != kind_of(b):
        return True
    words_a, words_b = (text.removeprefix(f"{WHOLE_CLIP} ").split() for text in (a, b))
    try:
        return all(_same_word(*words) for words in zip(words_a, words_b, strict=True))
    except ValueError:
        return False


def _same_word(a: str, b: str) -> bool:
    (label_a, unit_a, values_a), (label_b, unit_b, values_b) = _parse(a), _parse(b)
    allowed = TOLERANCE * max(unit_a, unit_b)
    return label_a == label_b and all(abs(x - y) <= allowed for x, y in zip(values_a, values_b, strict=True))


def _parse(word: str) -> tuple[str, float, list[float]]:
    label, unit, hundredths = word.split(":")
    return label, float(unit), [float(unit) * float(number) / 100 for number in hundredths.split(",")]
