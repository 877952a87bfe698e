"""The configs as a git revision has them."""

import contextlib
import os
import re
import secrets
from collections.abc import Iterator
from dataclasses import replace

from axsweep.config.keys import ResolvedConfig
from axsweep.inputs.checkout import checkouts_folder, hold, release
from axsweep.inputs.git import commit_of, git, repository_of
from axsweep.inputs.revision_files import add_untracked_files, write_tracked_files
from axsweep.records.checkout import Checkout

# The other keys say how to measure and where to file the result, which must be alike for every revision.
_MEASURED = ("model", "video", "backend", "cores", "cameras", "cpus", "env", "build", "reference_model")
_YAML_OR_SUBMODULE = re.compile(r"^:(\d+ )?160000 |\.ya?ml\"?$", re.MULTILINE)


@contextlib.contextmanager
def checkout_for_configs(revision: str) -> Iterator[Checkout | None]:
    """None if its configs can only be the working tree's. Raises UserError."""
    repository = repository_of(os.getcwd())
    checkout = Checkout(repository, commit_of(repository, revision), str(checkouts_folder() / secrets.token_hex(8)))
    if not _YAML_OR_SUBMODULE.search(git(repository, "diff-index", checkout.commit, "--")):
        yield None
        return
    hold(checkout, lambda: write_tracked_files(checkout))
    try:
        add_untracked_files(checkout, for_build=False)
        yield checkout
    finally:
        release(checkout)


def with_pipeline_of(config: ResolvedConfig, at_revision: ResolvedConfig) -> ResolvedConfig:
    return replace(config, **{key: getattr(at_revision, key) for key in _MEASURED})
