"""The boxes or classes of a preview, as a table."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from axsweep.records.preview import Answer, FramePreview
from axsweep.report.table import Column, Table

_EDGES = ("x1", "y1", "x2", "y2")
_KEYS = ("class", "name", "score", *_EDGES, "crop_class", "crop_name", "crop_score")


class Names(NamedTuple):
    """Of the classes, by number: the model's own, and those of the model in its `for_each`."""

    own: Sequence[str] = ()
    crops: Sequence[str] = ()

    def of(self, label: int | None) -> str | None:
        return None if label is None else _name(self.own, label) or f"class {label}"

    def of_crop(self, label: int | None) -> str | None:
        return Names(self.crops).of(label)


def preview_table(frames: Sequence[FramePreview], names: Names) -> Table:
    rows = [
        {"frame": number, **_row(answer, names)} for number, each in enumerate(frames, 1) for answer in each.answers
    ]
    columns = [Column(key, for_people=any(row.get(key) is not None for row in rows)) for key in _KEYS]
    advice = "if it should, check model.postprocess and model.preprocess, or the recipe's steps"
    notes = [] if rows else [f"The pipeline gives no boxes or classes ({frames[0].result_text}); {advice}."]
    if any(answer.crop and answer.crop_label is None for each in frames for answer in each.answers):
        notes.append("The crops get no class; if they should, set model.for_each.postprocess.kind=top_k.")
    return Table([Column("frame", for_people=bool(rows)), *columns], rows, notes=notes)


def _row(answer: Answer, names: Names) -> dict[str, Any]:
    return {
        "class": answer.label,
        "name": _name(names.own, answer.label),
        "score": answer.score,
        **dict(zip(_EDGES, map(round, answer.box or ()), strict=False)),
        "crop_class": answer.crop_label,
        "crop_name": _name(names.crops, answer.crop_label),
        "crop_score": answer.crop_score,
    }


def _name(names: Sequence[str], label: int | None) -> str | None:
    return names[label] if label is not None and 0 <= label < len(names) else None
