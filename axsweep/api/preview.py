"""`preview`: see what a model gets and gives, before measuring it."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from axsweep.api.arguments import File, Word, location_of
from axsweep.api.calls import public, say_unless
from axsweep.api.output import check_destination, write_file
from axsweep.api.planning import Folders, sources_of
from axsweep.api.table import Table
from axsweep.backends import EngineBackend
from axsweep.config.reading import resolve_configs
from axsweep.errors import Exit, Faults, UserError
from axsweep.host.lock import machine_lock
from axsweep.launchers.passwords import scrub
from axsweep.launchers.supervise import measuring_worker
from axsweep.records.preview import FramePreview
from axsweep.records.typed import build
from axsweep.report.preview_picture import preview_png
from axsweep.report.preview_table import Names, preview_table
from axsweep.sweep.planner import draft_plan, with_checked_inputs
from axsweep.sweep.revisions import remove_checkouts

if TYPE_CHECKING:
    from axsweep.sweep.plan import Plan

MOST_FRAMES = 8
SHOWN_LOG_LINES = 15


@public
def preview(
    *overrides: Word,
    output: File = "results/preview.png",
    frames: int = 4,
    labels: File | Sequence[File] = (),
    config_dir: Folders = (),
    config_name: str | None = None,
    config_path: File | None = None,
    quiet: bool = False,
    **keys: Any,
) -> Table:
    """Draw a few frames as one point's model sees them, beside its boxes or classes, which are the table's rows.

    `labels` is a file with a class's name on each line; a second is for the model in `for_each`. Nothing is stored.
    """
    path, say, faults = check_destination(output, location_of(None), "preview.png"), say_unless(quiet), list[str]()
    if path.suffix.lower() != ".png":
        raise UserError(f"preview writes a PNG picture, so give -o a name that ends in .png, not {path}")
    if not 1 <= frames <= MOST_FRAMES:
        raise UserError(f"--frames must be from 1 to {MOST_FRAMES}, not {frames}")
    names = _names([labels] if isinstance(labels, str | os.PathLike) else labels)
    configs = resolve_configs([*overrides, keys], sources_of(config_dir, config_name, config_path), faults)
    plan = draft_plan(configs, faults).plan
    _refuse_what_cannot_be_drawn(plan, path)
    try:
        plan = with_checked_inputs(plan, faults, say)
        if faults:
            raise Faults(list(dict.fromkeys(faults)))
        job = plan.job(1, plan.specs[0])
        with machine_lock(say) as lock_fd, measuring_worker(job, lock_fd, {}, [], do="preview") as worker:
            ended = worker.wait()
    finally:
        remove_checkouts(plan.specs)
    if (outcome := [*ended.outcomes, ended.ending][0]).result is None:
        outcome, log = scrub(outcome, ended.log, job.spec, "")
        messages = [*log.splitlines()[-SHOWN_LOG_LINES:], f"The pipeline broke, so nothing was drawn: {outcome.error}"]
        return Table(lambda _: [], Exit.RUN_FAILED, messages)
    chosen = _chosen(build(list[FramePreview], outcome.result["frames"]), frames)
    write_file(path, [preview_png(chosen, names)], binary=True)
    return Table(lambda _: [preview_table(chosen, names)], messages=[f"Wrote {path}."])


def _refuse_what_cannot_be_drawn(plan: "Plan", output: Path) -> None:
    if len(plan.specs) > 1:
        raise UserError(
            f"preview draws one point, and these overrides give {len(plan.specs):,}; give each key one value"
        )
    point = plan.specs[0].point
    if not isinstance(point.backend, EngineBackend):
        raise UserError(f"backend={point.backend.kind} runs its own pipeline, so preview cannot see into it")
    if point.video.path and os.path.realpath(point.video.path) in map(os.path.realpath, (output, output.parent)):
        raise UserError(f"{output} would overwrite the video, or become one of its frames; give -o another place")


def _names(files: Sequence[File]) -> Names:
    if len(files) > len(Names._fields):
        raise UserError("--labels takes a file for the model, and at most one more for the model in its for_each")
    try:
        texts = [Path(file).expanduser().read_text("utf-8-sig", errors="replace") for file in files]
    except OSError as error:
        raise UserError(f"--labels {error.filename}: {error.strerror}") from None
    return Names(*([line.strip() for line in text.splitlines()] for text in texts))


def _chosen(frames: list[FramePreview], count: int) -> list[FramePreview]:
    """Evenly spaced, in order. Frames with answers are preferred."""
    places: list[int] = []
    for has_answers in (True, False):
        alike = [place for place, frame in enumerate(frames) if bool(frame.answers) == has_answers]
        wanted = min(count - len(places), len(alike))
        places += [alike[number * len(alike) // wanted] for number in range(wanted)]
    return [frames[place] for place in sorted(places)]
