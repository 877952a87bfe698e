"""Plan the runs of `ab` and `bisect`, and compare every point of an `ab`."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from axsweep.analysis.labels import keys_to_show, label
from axsweep.analysis.paired import PairedComparison
from axsweep.config.keys import ResolvedConfig
from axsweep.config.sides import SideConfigs
from axsweep.errors import Faults
from axsweep.records.pairing import Question, Side
from axsweep.records.spec import RunSpec
from axsweep.studies.ab import compare_sides
from axsweep.sweep.loop import RunLoop
from axsweep.sweep.plan import Plan
from axsweep.sweep.planner import CheckedPlan, draft_plan, with_checked_inputs
from axsweep.sweep.revisions import remove_checkouts


def draft_study(configs: Sequence[ResolvedConfig], track: str) -> CheckedPlan:
    """With a spec for each config, equal ones too, and no files yet. `track` keeps its runs out of every baseline."""
    if not (launcher := configs[0].launcher).MEASURES_HERE:
        advice = "give launcher=local, and start axsweep on the machine to measure"
        raise Faults([f"a study's runs must share one machine, which launcher={launcher.kind} can't promise; {advice}"])
    draft = draft_plan([replace(config, track=track) for config in configs], [], distinct=False)
    if draft.faults:
        raise Faults(draft.faults)
    return draft._replace(plan=replace(draft.plan, sweep=replace(draft.plan.sweep, planned=None)))


def point_names(specs: Sequence[RunSpec], compared_key: str = "") -> list[str]:
    """`yunet on traffic cores=4`, then whatever else differs among them."""
    points = [spec.point_fields for spec in specs]
    differing = keys_to_show(points, {key for spec in specs for key in spec.overridden})
    keys = [key for key in ("cores", *differing) if key not in ("model", "video", compared_key)]
    named = (" on ".join(point[key] for key in ("model", "video") if key != compared_key) for point in points)
    return [f"{name} {label(point, keys)}".strip() for name, point in zip(named, points, strict=True)]


def compare_points(
    loop: RunLoop, plan: Plan, sides: SideConfigs, question: Question, max_seconds: float, whole_runs: bool
) -> Iterator[PairedComparison]:
    """`plan` is a draft, with the specs of A and B in turn. Raises Faults for bad input."""
    question = replace(question, a=sides.names[0], b=sides.names[1], points=len(plan.specs) // 2)
    try:
        plan, broken_side, fault = _checked(plan, sides.key, loop.listener.say)
        if broken_side:
            yield PairedComparison(question, broken_side=broken_side, fault=fault)
            return
        loop.open_history()
        for name, a, b in zip(point_names(plan.specs[::2], sides.key), plan.specs[::2], plan.specs[1::2], strict=True):
            asked = replace(question, point=name)
            yield compare_sides(loop, plan, a, b, asked, max_seconds=max_seconds, whole_runs=whole_runs)
    finally:
        remove_checkouts(plan.specs)


def _checked(plan: Plan, key: str, say: Callable[[str], None]) -> tuple[Plan, Side | None, str]:
    """A fault of just one revision is that side's breaking. Any other is bad input."""
    groups = [plan.specs[::2], plan.specs[1::2]] if key in ("git", "build") else [plan.specs]
    faults: list[list[str]] = [[] for _ in groups]
    for specs, own_faults in zip(groups, faults, strict=True):
        plan = replace(plan, files=plan.files | with_checked_inputs(replace(plan, specs=specs), own_faults, say).files)
    if all(faults):
        raise Faults(fault for own_faults in faults for fault in own_faults)
    return plan, "a" if faults[0] else "b" if faults[-1] else None, "\n".join(faults[0] or faults[-1])
