"""The provenance of the files that a recipe uses: `recipe.uses.PATH`, from the recipe's folder, is a file's SHA-256."""

import os
from collections.abc import Mapping

USES = "recipe.uses."
WRITTEN = "written during the run"  # in place of the hash, which would not be of what was loaded


def recipe_folder(recipe: str) -> str:
    return os.path.dirname(os.path.realpath(recipe))


def used_files(provenance: Mapping[str, str], recipe: str) -> dict[str, str]:
    """The hash of each, by its full path."""
    return {
        os.path.normpath(os.path.join(recipe_folder(recipe), name.removeprefix(USES))): sha256
        for name, sha256 in provenance.items()
        if name.startswith(USES)
    }
