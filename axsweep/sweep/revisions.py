"""The keys `git` and `build`: move a spec into a checkout of its revision, and make that checkout."""

import os
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

from axsweep.errors import UserError
from axsweep.host.lock import machine_lock
from axsweep.inputs.checkout import checkouts_folder, hold, release
from axsweep.inputs.files import declared_files, shown_path
from axsweep.inputs.git import LOCATING_VARIABLES, commit_of, git_provenance, repository_of
from axsweep.inputs.revision_files import add_untracked_files, is_lfs_pointer, lfs_fault, write_tracked_files
from axsweep.launchers.process import run_command
from axsweep.records.checkout import WORKING_TREE, Checkout
from axsweep.records.point import PATH_KEYS, Point, setting_at, with_setting
from axsweep.records.redact import redactor
from axsweep.records.series import digest
from axsweep.records.spec import RunSpec

BUILD_TIMEOUT_S = 3600.0
SHOWN_BUILD_LINES = 15


class BuildFailed(UserError):
    """The fault may lie with the revision, and not with how it was asked for."""


def at_revisions(specs: Sequence[RunSpec], sweep_id: str) -> list[RunSpec]:
    """With their files and directory in checkouts that are yet to be made. Raises UserError for an unknown revision."""

    @cache
    def checkout_of(directory: str, revision: str, build: str | None) -> Checkout:
        repository, with_changes = repository_of(directory), revision == WORKING_TREE
        commit = commit_of(repository, "HEAD" if with_changes else revision)
        folder = checkouts_folder() / digest([sweep_id, commit, with_changes, build])
        return Checkout(repository, commit, str(folder), with_changes)

    def moved(spec: RunSpec) -> RunSpec:
        point, revision = spec.point, spec.point.git or WORKING_TREE
        if revision == WORKING_TREE and not point.build:
            return spec
        checkout = checkout_of(spec.directory, revision, point.build)
        point, reference = _in_checkout(point, checkout), spec.reference and _in_checkout(spec.reference, checkout)
        directory = checkout.place_of(spec.directory)
        return replace(spec, point=point, reference=reference, directory=directory, checkout=checkout)

    return list(map(moved, specs))


def _in_checkout(point: Point, checkout: Checkout) -> Point:
    for key in PATH_KEYS:
        if path := setting_at(point, key):
            point = with_setting(point, key, checkout.place_of(path))
    return point


def make_checkouts(specs: Sequence[RunSpec], say: Callable[[str], None]) -> None:
    """Those that aren't there yet. They last until `remove_checkouts`, or until this process ends."""
    for checkout, spec in {spec.checkout: spec for spec in specs}.items():
        if checkout:
            with machine_lock(say) as lock_fd:  # a build would disturb another sweep's run
                hold(checkout, partial(_fill, checkout, spec, lock_fd, say))
    for path in {path for spec in specs if spec.checkout for path in declared_files(spec.point).values()}:
        if is_lfs_pointer(Path(path)):
            raise UserError(with_revision_names(lfs_fault(shown_path(path)), specs))


def remove_checkouts(specs: Iterable[RunSpec]) -> None:
    for checkout in filter(None, (spec.checkout for spec in specs)):
        release(checkout)


def with_revision_names(message: str, specs: Iterable[RunSpec]) -> str:
    """Names a checkout's file as git does, such as `main:detector.py`."""
    for checkout, revision in {spec.checkout: spec.point.git for spec in specs}.items():
        for folder in (shown_path(checkout.folder), checkout.folder) if checkout else ():
            message = message.replace(f"{folder}/", "" if revision in (None, WORKING_TREE) else f"{revision}:")
    return message


def commit_facts(directory: str, checkout: Checkout | None) -> dict[str, str]:
    """The provenance of the code that a run in this directory sees."""
    if checkout is None or checkout.with_changes:
        return git_provenance(checkout.repository if checkout else directory)
    return {"git.commit": checkout.commit, "git.dirty": "false"}


def _fill(checkout: Checkout, spec: RunSpec, lock_fd: int, say: Callable[[str], None]) -> None:
    write_tracked_files(checkout)
    os.makedirs(spec.directory, exist_ok=True)
    if command := spec.point.build:
        name = "the working tree" if checkout.with_changes else spec.point.git
        say(f"Building {name}: {command}")
        add_untracked_files(checkout, for_build=True)
        launch_directory = os.path.join(checkout.repository, os.path.relpath(spec.directory, checkout.folder))
        env = {"AXSWEEP_LAUNCH_DIR": os.path.normpath(launch_directory)}
        script = f"unset {' '.join(LOCATING_VARIABLES)}\n{command}"
        failure, log = run_command(
            script, timeout_s=BUILD_TIMEOUT_S, lock_fd=lock_fd, env=env, directory=spec.directory
        )
        if failure:
            last_lines = redactor().inherited_values(log, command).splitlines()[-SHOWN_BUILD_LINES:]
            raise BuildFailed("\n".join([f"the build of {name} failed: {failure}", *last_lines]))
    add_untracked_files(checkout, for_build=False)
