"""A point's input files: where each really is, and whether its bytes are still the ones that were planned."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

import axsweep
from axsweep.errors import UserError
from axsweep.file_hash import file_sha256
from axsweep.frame_folders import frame_files
from axsweep.records.model import NESTED_MODEL
from axsweep.records.point import Point, setting_at, with_setting

DEMO = "demo://"


@dataclass(frozen=True)
class InputFile:
    paths: list[str]  # the file, then its side files
    sha256: str = ""
    stamp: str = ""  # changes whenever the bytes may have, which saves hashing at each run
    facts: dict[str, str] = field(default_factory=dict)  # provenance: a video's format, a hub's revision

    def hashed(self) -> "InputFile":
        """With one file, the hash is the one that `sha256sum` gives."""
        try:
            stamp, digests = _stamp(self.paths), list(map(file_sha256, _with_frames(self.paths)))
        except OSError as error:
            raise UserError(f"{shown_path(error.filename or self.paths[0])}: {error.strerror}") from None
        sha256 = digests[0] if len(digests) == 1 else hashlib.sha256(" ".join(digests).encode()).hexdigest()
        return replace(self, sha256=sha256, stamp=stamp)

    def change(self) -> str | None:
        """What has become of the bytes, if anything has."""
        try:
            now = self.sha256 if _stamp(self.paths) == self.stamp else self.hashed().sha256
        except (OSError, UserError):
            return f"{shown_path(self.paths[0])} can no longer be read"
        return None if now == self.sha256 else changed(self.paths[0], self.sha256, now)


def shown_path(path: str) -> str:
    """A path as its user would type it: from the working directory."""
    return os.path.relpath(path) if os.path.isabs(path) else path


def changed(path: str, before: str, now: str) -> str:
    return f"{shown_path(path)} has changed (SHA-256 {before[:12]}, now {now[:12]})"


def _with_frames(paths: Sequence[str]) -> list[str]:
    """A folder stands for the frames that it holds now."""
    return [str(file) for path in paths for file in (frame_files(path) if os.path.isdir(path) else [path])]


def _stamp(paths: Sequence[str]) -> str:
    states = map(os.stat, _with_frames(paths))
    stamp = " ".join(f"{s.st_ino}:{s.st_size}:{s.st_mtime_ns}:{s.st_ctime_ns}" for s in states)
    return hashlib.sha256(stamp.encode()).hexdigest()


def declared_files(point: Point) -> dict[str, str]:
    """Each role's file, as the config gives it. A live source is no file, and `@30` is no part of one's name."""
    video = None if point.video.is_live else point.backend.paced_video(point.video.path)[0]
    roles = {"model": point.model.path, "recipe": point.model.recipe, "video": video}
    roles[NESTED_MODEL] = setting_at(point, "model.for_each.path")
    return {role: path for role, path in roles.items() if path}


def with_real_paths(point: Point, files: dict[str, InputFile]) -> Point:
    """The point as a worker takes it: `hf://` and `demo://` give way to the files that they stand for."""

    def real(role: str, path: str | None) -> str | None:
        return files[role].paths[0] if role in files and path and "://" in path else path

    if nested := point.model.for_each:
        point = with_setting(point, "model.for_each.path", real(NESTED_MODEL, nested.path))
    model = replace(point.model, path=real("model", point.model.path), recipe=real("recipe", point.model.recipe))
    return replace(point, model=model, video=replace(point.video, path=real("video", point.video.path)))


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache").absolute() / "axsweep"


def demo_folder() -> Path:
    """Named after the code that makes the demo's files, so that a new release never measures an old one's."""
    source = (Path(axsweep.__file__).parent / "runtime" / "demo.py").read_bytes()
    return cache_folder() / f"demo-{hashlib.sha256(source).hexdigest()[:12]}"


def locate_file(declared: str) -> InputFile:
    """Not yet hashed. Downloads a hub's file. Refuses what is neither a plain file nor a folder of frames."""
    if declared.startswith("hf://"):
        from axsweep.inputs.hub import download

        path, revision = download(declared)
        return InputFile([path], facts={"model.revision": revision})
    if declared.startswith(DEMO):
        declared = str(demo_folder() / declared.removeprefix(DEMO))
    shown = shown_path(declared)
    if "://" in declared:
        raise UserError(f"{shown}: a model must be a file, or hf://owner/repo/file")
    if os.path.isdir(declared):
        frame_files(shown)
        return InputFile([declared])
    if not os.path.exists(declared):
        pattern = "*" in declared or "?" in declared
        raise UserError(f"{shown}: {'no file matches' if pattern else 'no such file'}")
    if not os.path.isfile(declared):
        raise UserError(f"{shown} is not a plain file, so it cannot be read for each run")
    return InputFile([declared])
