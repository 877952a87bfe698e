"""Fill a checkout: a revision's tracked files, its submodules, and the working tree's untracked files."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from axsweep.errors import UserError
from axsweep.inputs.git import commit_of, git
from axsweep.records.checkout import Checkout

_SUBMODULE, _LINK = "160000", "120000"
_LFS_POINTER = b"version https://git-lfs.github.com/spec/"
# With these, git writes every file of the commit, runs no hook, and writes nothing beside the user's own index.
_SETTINGS = ("core.sparseCheckout=false", "core.splitIndex=false", "core.fsmonitor=false", "core.hooksPath=/dev/null")


def write_tracked_files(checkout: Checkout) -> None:
    """The user's repository does the writing, with an index of the checkout's, so its filters and Git LFS apply."""
    for part in _with_submodules(checkout):
        _start_repository(part)
        settings = [word for setting in _SETTINGS for word in ("-c", setting)]
        write = ("read-tree", "--reset", "-u", "--no-recurse-submodules", part.commit)
        git(
            part.repository, *settings, f"--work-tree={part.folder}", *write, GIT_INDEX_FILE=f"{part.folder}/.git/index"
        )
        for mode, _, name in _tree(part):
            own, place = Path(part.repository, name), Path(part.folder, name)
            if mode == _LINK and place.is_symlink():
                target = os.readlink(place)
                place.unlink()
                _link(place, own, target, checkout)
            elif is_lfs_pointer(place) and not is_lfs_pointer(own):
                raise UserError(lfs_fault(f"{name} at {part.commit[:12]}"))
        if part.with_changes:
            _copy_changes(part, checkout)


def add_untracked_files(checkout: Checkout, *, for_build: bool) -> None:
    """Those that the checkout lacks, as links. Python files are copied, since a recipe imports from where it really is.

    A build gets only copies, so that it cannot write into the working tree, and none of the folders that git ignores.
    """
    all_checkouts = Path(checkout.folder).parent
    for part in _with_submodules(checkout):
        listing = ("ls-files", "-z", "--others", "--exclude-standard", "-x", "site-packages", "-x", "__pycache__")
        names = git(part.repository, *listing) + git(part.repository, *listing, "--ignored", "--directory")
        for name in filter(None, names.split("\0")):
            own, place = Path(part.repository, name), Path(part.folder, name)
            if os.path.lexists(place) or own.name == "__pycache__" or own.is_relative_to(all_checkouts):
                continue
            if any(up.is_symlink() or up.is_file() for up in place.parents if up.is_relative_to(part.folder)):
                continue  # the revision has no folder there
            place.parent.mkdir(parents=True, exist_ok=True)
            if own.is_file() and not own.is_symlink() and (for_build or own.suffix == ".py"):
                shutil.copy2(own, place)  # with its date, so that a build sees an old product as old
            elif not for_build:
                _link(place, own, os.readlink(own) if own.is_symlink() else None, checkout)


def is_lfs_pointer(path: Path) -> bool:
    return path.is_file() and path.stat().st_size < 1024 and path.read_bytes().startswith(_LFS_POINTER)


def lfs_fault(name: str) -> str:
    return f"{name} is only a Git LFS pointer; install git-lfs, and run `git lfs install` and `git lfs fetch --all`"


def _tree(part: Checkout) -> Iterator[tuple[str, str, str]]:
    """The mode, the object and the path of each file."""
    for line in filter(None, git(part.repository, "ls-tree", "-r", "-z", part.commit).split("\0")):
        about, _, name = line.partition("\t")
        mode, _, object_id = about.split()
        yield mode, object_id, name


def _with_submodules(part: Checkout) -> Iterator[Checkout]:
    yield part
    for commit, name in [(commit, name) for mode, commit, name in _tree(part) if mode == _SUBMODULE]:
        own = Path(part.repository, name)
        if not (own / ".git").exists():
            advice = "run `git submodule update --init --recursive` on a commit that has it"
            raise UserError(f"{part.commit[:12]} has the submodule {name}, which is not checked out here; {advice}")
        try:
            found = commit_of(own, "HEAD" if part.with_changes else commit)
        except UserError as error:
            raise UserError(f"the submodule {name} lacks what {part.commit[:12]} needs: {error}") from None
        yield from _with_submodules(Checkout(str(own), found, os.path.join(part.folder, name), part.with_changes))


def _start_repository(part: Checkout) -> None:
    """One that borrows the user's objects, for a build that asks git about its source."""
    paths = ("--git-path", "objects", "--git-path", "shallow")
    kind, objects, shallow = git(part.repository, "rev-parse", "--show-object-format", *paths).splitlines()
    git(part.repository, "init", "--quiet", "--template=", f"--object-format={kind}", part.folder)
    own = Path(part.folder, ".git")
    (own / "objects/info/alternates").write_bytes(os.fsencode(Path(part.repository, objects)))
    (own / "HEAD").write_text(f"{part.commit}\n")
    if Path(part.repository, shallow).exists():
        shutil.copy(Path(part.repository, shallow), own)


def _copy_changes(part: Checkout, checkout: Checkout) -> None:
    changed = git(part.repository, "diff-index", "-z", "--name-only", "--ignore-submodules", part.commit)
    pairs = [(Path(part.repository, name), Path(part.folder, name)) for name in filter(None, changed.split("\0"))]
    for _, place in pairs:
        if place.is_symlink() or place.is_file():
            place.unlink()
    for own, place in pairs:
        if own.is_symlink() or own.is_file():
            shutil.rmtree(place, ignore_errors=True)  # the commit may have had a folder of that name
            place.parent.mkdir(parents=True, exist_ok=True)
            if own.is_symlink():
                _link(place, own, os.readlink(own), checkout)
            else:
                shutil.copy(own, place)


def _link(place: Path, own: Path, target: str | None, checkout: Checkout) -> None:
    """To `own`, or if that is a link, to its target: in the checkout if it lies in the repository."""
    place.symlink_to(own if target is None else checkout.place_of(os.path.normpath(own.parent / target)))
