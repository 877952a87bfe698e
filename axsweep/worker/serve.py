"""The worker's side of the protocol: tasks on standard input, and one outcome a line on a descriptor of its own."""

import contextlib
import faulthandler
import importlib
import json
import os
import sys
import traceback
from dataclasses import replace
from typing import Any, NoReturn

import axsweep
from axsweep.errors import UserError
from axsweep.records.outcome import Outcome
from axsweep.records.point import Point
from axsweep.records.typed import build, plain
from axsweep.worker.contention import ContentionWatch
from axsweep.worker.handoff import HandoffMeter
from axsweep.worker.turns import TurnTaker

_LIBRARIES = ("numpy", "av", "onnxruntime", "openvino", "ai_edge_litert", "cv2", "torch")


def serve() -> NoReturn:
    request = json.load(sys.stdin)
    faulthandler.enable()
    # Puts the place of a hang in the log, just before the parent ends it.
    faulthandler.dump_traceback_later(max(request["timeout_s"] - 1, request["timeout_s"] * 0.8))
    with contextlib.suppress(OSError), open("/proc/self/oom_score_adj", "w") as score:
        score.write("1000")  # short of memory, the kernel should end this run and not the sweep
    with open(request["outcomes_fd"], "w") as outcomes:
        for task in request["tasks"]:
            outcome = _attempt(task)
            outcome = replace(outcome, provenance=_versions() | outcome.provenance)
            print(json.dumps(plain(outcome)), file=outcomes, flush=True)
    # A thread that a recipe left running must not hold up a finished run.
    os._exit(0)


def _attempt(task: dict[str, Any]) -> Outcome:
    try:
        return _perform(task)
    except UserError as error:
        return Outcome(status="failed", error=str(error))
    except SystemExit as error:
        traceback.print_exc()
        return Outcome(status="failed", error=f"the recipe called sys.exit({error.code!r}) before the run had finished")
    except BaseException as error:
        traceback.print_exc()
        return Outcome(status="failed", error=f"{type(error).__name__}: {error}")


def _perform(task: dict[str, Any]) -> Outcome:
    """A task names a function of the back end's worker module. A check that has nothing to tell may give None."""
    point = build(Point, task["point"])
    function = getattr(importlib.import_module(point.backend.WORKER), task["do"])
    if "turns_fd" in task:
        return function(point, TurnTaker(task["turns_fd"]).on_pass) or Outcome()
    if "marks_fds" not in task:
        return function(point, *task.get("arguments", ())) or Outcome()

    watch, handoff = ContentionWatch(), HandoffMeter()

    def on_pass(name: str) -> None:
        if name:  # the hand-off is read outside a pass's marks, so that nothing counts it as part of the pass
            handoff.on_pass(name)
        watch.on_pass(name)
        for descriptor in task["marks_fds"]:
            with contextlib.suppress(OSError):  # a dead probe costs its observations, not the run
                os.write(descriptor, f"{name}\n".encode())
        if not name:
            handoff.on_pass(name)

    outcome: Outcome = function(point, on_pass)
    return replace(outcome, readings=outcome.readings | handoff.readings(), disturbance=watch.disturbance())


def _versions() -> dict[str, str]:
    loaded = {name: getattr(sys.modules.get(name), "__version__", None) for name in _LIBRARIES}
    versions = {"python": sys.version.split()[0], "axsweep": axsweep.__version__, **loaded}
    return {"python.path": sys.executable} | {f"version.{name}": str(v) for name, v in versions.items() if v}
