"""What git knows of the launch directory. Nothing here writes to the user's repository."""

import os
import subprocess
from pathlib import Path

from axsweep.errors import UserError

# Git sets these for its hooks, and they would point a command in a checkout at the user's repository.
LOCATING_VARIABLES = ("GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY")
_FETCH_MORE = "this clone is shallow; run `git fetch --unshallow`, or give actions/checkout `fetch-depth: 0`"


def git(directory: str | Path, *words: str, **variables: str) -> str:
    """What the command prints. Raises UserError with git's own message if it fails."""
    env = {name: value for name, value in os.environ.items() if name not in LOCATING_VARIABLES} | variables
    command = ["git", "--no-optional-locks", "-C", str(directory), *words]
    try:
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, env=env)
    except OSError as error:
        raise UserError(f"cannot run git: {error.strerror}; install it") from None
    if done.returncode:
        raise UserError(f"git failed in {directory}: {os.fsdecode(done.stderr).strip()}")
    return os.fsdecode(done.stdout).removesuffix("\n")


def git_provenance(directory: str) -> dict[str, str]:
    """The commit of the launch directory, if it is in a repository."""
    command = ["git", "--no-optional-locks", "-C", directory, "status", "--porcelain=v2", "--branch", "-uno"]
    try:
        lines = subprocess.run(command, capture_output=True, check=True, timeout=30).stdout.splitlines()
    except (OSError, subprocess.SubprocessError):
        return {}
    commit = next((line.split()[-1].decode() for line in lines if line.startswith(b"# branch.oid ")), "")
    dirty = any(not line.startswith(b"#") for line in lines)
    return {"git.commit": commit, "git.dirty": str(dirty).lower()} if commit.isalnum() else {}


def repository_of(directory: str) -> str:
    """The top folder of its working tree."""
    try:
        return git(directory, "rev-parse", "--show-toplevel")
    except UserError as error:
        raise UserError(f"to measure a revision, start axsweep inside its repository; {error}") from None


def commit_of(repository: str | Path, revision: str) -> str:
    try:
        commit = git(repository, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
    except UserError:
        commit = ""
    if commit.isalnum():
        return commit
    remote = git(repository, "for-each-ref", "--count=1", "--format=%(refname:short)", f"refs/remotes/*/{revision}")
    advice = f"did you mean {remote}?" if remote else _FETCH_MORE if _is_shallow(repository) else "fetch it first"
    raise UserError(f"{revision} is no commit of {repository}; {advice}")


def commits_between(repository: str, old: str, new: str) -> list[str]:
    """One line of descent, from a child of `old` to `new`. At a merge it takes the first parent that leads to `old`."""
    listed = git(repository, "rev-list", "--parents", "--ancestry-path", f"{old}..{new}").splitlines()
    parents = {commit: its_parents for commit, *its_parents in map(str.split, listed)}
    if new not in parents:
        advice = _FETCH_MORE if _is_shallow(repository) else "give the older commit first, or their `git merge-base`"
        raise UserError(f"{old[:12]} is not an ancestor of {new[:12]}; {advice}")
    line = [new]
    while (parent := next(each for each in parents[line[-1]] if each == old or each in parents)) != old:
        line.append(parent)
    return line[::-1]


def merged_branch(repository: str, commit: str) -> tuple[str, str] | None:
    """For a merge of two related branches, the commit at which the merged one left the other, and its last."""
    parents = git(repository, "rev-parse", f"{commit}^@").split()
    try:
        fork = git(repository, "merge-base", *parents) if len(parents) == 2 else None
    except UserError:
        return None
    return (fork, parents[1]) if fork and fork != parents[1] else None


def subject_of(repository: str, commit: str) -> str:
    return git(repository, "show", "--no-patch", "--no-show-signature", "--format=%s", commit)


def _is_shallow(repository: str | Path) -> bool:
    return git(repository, "rev-parse", "--is-shallow-repository") == "true"
