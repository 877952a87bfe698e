"""Mask what leaves a history, since one that an earlier release wrote may hold secrets. Series keep their ids."""

from collections.abc import Sequence
from dataclasses import replace

from axsweep.records.redact import Redactor, redactor
from axsweep.records.run import RunRecord
from axsweep.records.series import MaskedSettings, Series, series_of
from axsweep.store.database import Row


def masked_series(series: Series, masks: Redactor) -> Series:
    fields = {name: masks.data(getattr(series, name), name) for name in ("model", "video", "settings")}
    if (masked := replace(series, **fields)) == series:
        return series
    return replace(masked, settings=MaskedSettings(masked.settings, series))


def masked_run(run: RunRecord, masks: Redactor) -> RunRecord:
    masked = masks.record(run)
    if masked is run or series_of(masked) == series_of(run):
        return masked
    return replace(masked, settings=MaskedSettings(masked.settings, series_of(run)))


def masked_rows(names: Sequence[str], rows: list[Row]) -> list[Row]:
    """The rows of a user's query, changed in place. A `value` is judged by the `name` beside it, if there is one."""
    masks = redactor()
    name_column = names.index("name") if "name" in names else None
    for column, heading in enumerate(names):
        for number, row in enumerate(rows):
            if isinstance(cell := row[column], str | dict | list):
                key = str(row[name_column]) if heading == "value" and name_column is not None else heading
                masked = masks.output(cell) if key == "error" and isinstance(cell, str) else masks.data(cell, key)
                if masked != cell:
                    rows[number] = (*row[:column], masked, *row[column + 1 :])
    return rows
