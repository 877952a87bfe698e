"""Find the faults that a recipe's source shows, without running it."""

import ast
from collections.abc import Iterable
from pathlib import Path

from axsweep.inputs.files import shown_path
from axsweep.records.model import unknown_params


def recipe_faults(path: str, params: Iterable[str]) -> list[str]:
    """`params` are the names in `model.params` that a sweep gives it."""
    shown = shown_path(path)
    try:
        source = Path(path).read_bytes()
        tree = ast.parse(source, path)
    except OSError as error:
        return [f"{shown}: {error.strerror}"]
    except SyntaxError as error:
        return [f"{shown}, line {error.lineno}: not valid Python: {error.msg}"]
    except (ValueError, RecursionError, MemoryError) as error:
        return [f"{shown}: not valid Python: {error}"]
    if b"import *" in source:  # which may bring in any function
        return []
    if b"build_pipeline" not in source:
        return [f"{shown}: a recipe must define build_pipeline(model_path)"]
    arguments = _keyword_arguments(tree)
    return [] if arguments is None else [f"{shown}: {fault}" for fault in unknown_params(params, arguments)]


def _keyword_arguments(tree: ast.Module) -> list[str] | None:
    """Those of `build_pipeline`. None if it takes any, or if only running the recipe can tell."""
    match [node for node in ast.walk(tree) if _name_given_by(node) == "build_pipeline"]:
        case [ast.FunctionDef(args=ast.arguments(kwarg=None) as taken, decorator_list=[]) as only] if only in tree.body:
            after_the_path = taken.args if taken.posonlyargs else taken.args[1:]
            return [each.arg for each in (*after_the_path, *taken.kwonlyargs)]
    return None


def _name_given_by(node: ast.AST) -> str | None:
    """The name that a definition, an import or an assignment binds."""
    if isinstance(node, ast.Name):
        return node.id if isinstance(node.ctx, ast.Store) else None
    return getattr(node, "asname", None) or getattr(node, "name", None)
