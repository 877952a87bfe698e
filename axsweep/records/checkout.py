"""A checkout: one revision of the user's repository, in a folder of its own."""

import os
from dataclasses import dataclass
from pathlib import Path

WORKING_TREE = "."  # the value of `git` for the files as they are
CHECKOUT_VARIABLE = "AXSWEEP_CHECKOUT"  # gives a worker, and the processes that it starts, its checkout as JSON


@dataclass(frozen=True)
class Checkout:
    repository: str  # the top folder of the user's working tree
    commit: str
    folder: str
    with_changes: bool = False  # whether it also has what the working tree hasn't committed

    def place_of(self, path: str) -> str:
        """Where an absolute path of the working tree lies in the checkout. Any other path stays as it is."""
        whole = Path(path)
        if whole.is_absolute() and not whole.is_relative_to(self.folder):
            for start in (*reversed(whole.parents), whole):  # a link may lead into the repository
                if (real := Path(os.path.realpath(start))).is_relative_to(self.repository):
                    return str(self.folder / real.relative_to(self.repository) / whole.relative_to(start))
        return path
