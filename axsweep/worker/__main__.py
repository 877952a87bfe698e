"""Start a worker in any interpreter, whether or not axsweep is installed in it: `python __main__.py`."""

import importlib.util
import os
import sys


def _import_axsweep() -> None:
    """Import this one package by its path. Its neighbours belong to another environment and must stay unseen."""
    here = os.path.dirname(os.path.realpath(__file__))
    sys.path[:] = [entry for entry in sys.path if os.path.realpath(entry) != here]
    spec = importlib.util.spec_from_file_location("axsweep", os.path.join(os.path.dirname(here), "__init__.py"))
    assert spec
    assert spec.loader
    sys.modules["axsweep"] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(sys.modules["axsweep"])


if __name__ == "__main__":
    _import_axsweep()
    from axsweep.worker.importing import importing

    with importing():
        from axsweep.worker.checkout_imports import import_from_checkout
        from axsweep.worker.serve import serve

    import_from_checkout()
    serve()
elif __name__ == "__mp_main__":  # in a process that a recipe has started with multiprocessing
    _import_axsweep()
    from axsweep.worker.checkout_imports import import_from_checkout
    from axsweep.worker.recipe import offer_parents_recipe

    import_from_checkout()
    offer_parents_recipe()
