"""Check a plan's inputs before anything is measured, and hash its files."""

import os
import re
import shutil
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import NamedTuple

from axsweep.errors import UserError
from axsweep.groups import grouped
from axsweep.host.lock import machine_lock
from axsweep.inputs.files import (
    DEMO,
    InputFile,
    declared_files,
    demo_folder,
    locate_file,
    shown_path,
    with_real_paths,
)
from axsweep.launchers.process import run_worker
from axsweep.model_formats import folder_fault
from axsweep.records.model import NESTED_MODEL, Model
from axsweep.records.outcome import Outcome
from axsweep.records.point import Point, Video
from axsweep.records.typed import plain
from axsweep.sweep.recipe_source import recipe_faults

_LOAD_ALLOWANCE_S = 120.0
# Once a fault is certain, a quick answer is worth more than a complete one.
_HURRIED_S, _HURRIED_CHECKS = 2.5, 100
_NOT_ALL_CHECKED = "Some inputs were not checked; they will be once the faults below are put right."
_DEMO_FILES = ("classifier.onnx", "clip.mp4")


class _Check(NamedTuple):
    do: str
    point: Point
    declared: str  # the file that it is about


def check_inputs(
    points: Sequence[Point], faults: list[str], say: Callable[[str], None], *, here: bool
) -> dict[str, InputFile]:
    """Adds to `faults`. `here` is False where other machines will measure, whose devices this one may lack.

    Recipes are not run: one that raises, crashes or hangs is an outcome to store, not a reason to lose the night.
    """
    with machine_lock(say) as lock_fd:
        declared = list(dict.fromkeys(path for point in points for path in declared_files(point).values()))
        if any(path.startswith(DEMO) for path in declared):
            _make_demo(lock_fd)
        files: dict[str, InputFile] = {}
        models = {model.path for point in points for model in (point.model, point.model.for_each) if model}
        for path in declared:
            try:
                if path in models and os.path.isdir(path):
                    raise UserError(folder_fault(shown_path(path)))
                files[path] = locate_file(path)
            except UserError as error:
                faults.append(str(error))
        for recipe, users in grouped(points, lambda point: point.model.recipe).items():
            if recipe in files:
                params = dict.fromkeys(name for point in users for name in point.model.params)
                faults += recipe_faults(files[recipe].paths[0], params)
        absent = {python for point in points if (python := point.backend.python) and not shutil.which(python)}
        faults += [f"backend.python={shown_path(python)}: no such program" for python in sorted(absent)]
        if here:
            faults += _counter_faults(points)
        checks = _checks((point for point in points if point.backend.python not in absent), files, here)
        for check, outcome in _run_checks(checks, lock_fd, hurried=bool(faults), say=say):
            if outcome.status == "failed":
                faults.append(_fault(outcome))
            elif check.declared:
                files[check.declared] = _with_findings(files[check.declared], outcome.provenance)
        return files if faults else {path: file.hashed() for path, file in files.items()}


def _with_findings(file: InputFile, found: dict[str, str]) -> InputFile:
    facts = {name: fact for name, fact in found.items() if name.startswith("video.")}
    paths = dict.fromkeys([*file.paths, *found.get("side_files", "").splitlines()])
    return replace(file, paths=list(paths), facts=file.facts | facts)


def _make_demo(lock_fd: int) -> None:
    model, clip = (demo_folder() / name for name in _DEMO_FILES)
    if not (model.exists() and clip.exists()):
        task = {"do": "make_demo", "point": plain(Point(Model(path=str(model)), Video(path=str(clip))))}
        outcome = run_worker([task], timeout_s=_LOAD_ALLOWANCE_S, lock_fd=lock_fd).outcome
        if outcome.status != "ok":
            raise UserError(f"cannot make the demo in {model.parent}: {outcome.error}; set XDG_CACHE_HOME to move it")


def _counter_faults(points: Sequence[Point]) -> list[str]:
    faults = []
    for counters, env in dict.fromkeys((point.counters, tuple(point.env.items())) for point in points):
        try:
            counters.check(dict(env))
        except UserError as error:
            faults.append(str(error))
    return faults


def _checks(points: Iterable[Point], files: dict[str, InputFile], here: bool) -> list[_Check]:
    """Each video once, and each model once for each way in which it is loaded, on the first of its videos."""
    checks: dict[str, _Check] = {}
    for point in points:
        declared = declared_files(point)
        real = with_real_paths(point, {role: files[path] for role, path in declared.items() if path in files})
        wanted, video = [], Video()
        if declared.get("video") in files:
            video = Video(path=files[declared["video"]].paths[0])
            wanted.append(_Check("check_video", Point(video=video), declared["video"]))
            if point.cameras:  # another machine's memory is checked when the run begins
                played = Point(
                    video=replace(point.video, name=None, path=video.path), cameras=point.cameras if here else 1
                )
                wanted.append(_Check("check_cameras", played, ""))
        model, nested = declared.get("model", ""), declared.get(NESTED_MODEL, "")
        if nested in files:
            wanted.append(_Check("check_model_file", Point(Model(path=files[nested].paths[0])), nested))
        found = all(path in files for path in (model, nested) if path)
        if found and (to_check := point.backend.point_to_check(real, here)):
            wanted.append(_Check("check", to_check, model))
        for check in wanted:
            # The video joins after the key is made, so that more videos cost no more loads of a model.
            if (key := repr(check)) not in checks:
                checks[key] = (
                    check if check.point.video.path else check._replace(point=replace(check.point, video=video))
                )
    return list(checks.values())


def _run_checks(
    checks: Sequence[_Check], lock_fd: int, *, hurried: bool, say: Callable[[str], None]
) -> list[tuple[_Check, Outcome]]:
    """One worker serves all the checks that share an interpreter and an environment."""
    wanted = checks[:_HURRIED_CHECKS] if hurried else checks
    by_worker = grouped(wanted, lambda check: (check.point.backend.python, tuple(check.point.env.items())))
    done: list[tuple[_Check, Outcome]] = []
    for (python, env), waiting in by_worker.items():
        while waiting:
            tasks = [{"do": check.do, "point": plain(check.point)} for check in waiting]
            timeout_s = _HURRIED_S if hurried else _LOAD_ALLOWANCE_S + 10 * len(tasks)
            ended = run_worker(tasks, timeout_s=timeout_s, lock_fd=lock_fd, python=python, env=dict(env))
            if hurried and ended.ending.status == "timeout":
                say(_NOT_ALL_CHECKED)
                return done + list(zip(waiting, ended.outcomes, strict=False))
            # A check that kills its worker is left for the run itself to record.
            outcomes = [*ended.outcomes, ended.ending]
            done += zip(waiting, outcomes, strict=False)
            waiting = waiting[len(outcomes) :]
    if len(wanted) < len(checks):
        say(_NOT_ALL_CHECKED)
    return done


class PointChecks:
    """For a study, which skips a point that cannot run. Each way of loading a model is tried once."""

    def __init__(self, files: dict[str, InputFile], say: Callable[[str], None]) -> None:
        self._files, self._say = files, say
        self._outcomes: dict[str, Outcome] = {}

    def outcomes(self, points: Sequence[Point]) -> list[Outcome]:
        """Each has the error, or else as its provenance the engine's settings, where the check started one."""
        checks = [[each for each in _checks([point], self._files, True) if each.do == "check"] for point in points]
        if new := {repr(each): each for own in checks for each in own if repr(each) not in self._outcomes}:
            with machine_lock(self._say) as lock_fd:
                done = _run_checks(list(new.values()), lock_fd, hurried=False, say=self._say)
            self._outcomes |= {repr(check): replace(outcome, error=_fault(outcome)) for check, outcome in done}
        return [self._outcomes[repr(own[0])] if own else Outcome() for own in checks]


def _fault(outcome: Outcome) -> str:
    """With the paths that start in the working directory as their user would type them."""
    return re.sub(rf"""(?<![^\s"'(=]){re.escape(os.getcwd().rstrip("/"))}/(?=\S)""", "", str(outcome.error))
