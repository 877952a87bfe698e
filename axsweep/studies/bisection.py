"""Find the commits at which a point got worse, by comparing revisions as `ab` does."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from axsweep.analysis.paired import PairedComparison
from axsweep.errors import Faults, UserError
from axsweep.inputs.git import commit_of, commits_between, merged_branch, repository_of, subject_of
from axsweep.records.pairing import Purpose, Question, Side
from axsweep.records.spec import RunSpec
from axsweep.studies.ab import compare_sides
from axsweep.studies.sides import point_names
from axsweep.sweep.loop import RunLoop
from axsweep.sweep.plan import Plan
from axsweep.sweep.planner import with_checked_inputs
from axsweep.sweep.revisions import at_revisions, remove_checkouts

MOST_SKIPPED_NAMED = 20


class Bisection:
    """`plan` is a draft whose specs are the points, at no revision. `tell` hears of each comparison as it ends."""

    def __init__(
        self,
        loop: RunLoop,
        plan: Plan,
        question: Question,
        tell: Callable[[PairedComparison], None],
        max_seconds: float,
        whole_runs: bool,
    ) -> None:
        self._loop, self._plan, self._question, self._tell = loop, plan, question, tell
        self._max_seconds, self._whole_runs = max_seconds, whole_runs
        self._repository, self._point = repository_of(plan.specs[0].directory), plan.specs[0]
        self._checked_out: list[RunSpec] = []
        self._broken: dict[str, str] = {}  # by commit, why it doesn't run

    def run(self, good: str, bad: str) -> None:
        """Searches at the first point at which `bad` is worse. Raises UserError for bad input."""
        good, bad = (commit_of(self._repository, revision) for revision in (good, bad))
        if good == bad:
            raise UserError(f"GOOD and BAD are both the commit {good[:12]}")
        commits, points = commits_between(self._repository, good, bad), self._plan.specs
        try:
            self._check_ends(good, bad)
            self._loop.open_history()
            for name, point in zip(point_names(points), points, strict=True):
                self._point, self._question = point, replace(self._question, point=name, points=len(points))
                if worst := self._compare("ends", good, commits).worst:
                    self._question = replace(self._question, metrics=[worst.name], points=1)
                    self._search(good, commits)
                    return
        finally:
            remove_checkouts(self._checked_out)

    def _search(self, good: str, commits: Sequence[str]) -> None:
        """The last of `commits` is known to be worse than `good`, which comes just before them."""
        last_good, suspects = self._narrow(good, commits)
        bad, end = suspects[-1], commits.index(suspects[-1]) + 1
        in_branch = len(suspects) == 1 and self._search_merged_branch(bad)
        # The step is measured anew, since the search chose it for looking large.
        if not in_branch and not self._compare("step", last_good, suspects).worst and last_good != good:
            self._compare("step", good, commits[:end])  # no one commit did it, so it built up
        if commits[end:] and self._compare("search", bad, commits[end:]).worst:
            self._search(bad, commits[end:])

    def _narrow(self, good: str, suspects: Sequence[str]) -> tuple[str, Sequence[str]]:
        """The last commit that is no worse than `good`, and those after it up to the first that is."""
        last_good, passed = good, list[str]()
        while untried := [place for place, commit in enumerate(suspects[:-1]) if commit not in self._broken]:
            middle = min(untried, key=lambda place: abs(2 * place + 2 - len(suspects)))
            found = self._compare("search", good, [*passed, *suspects[: middle + 1]])
            if found.worst:
                suspects = suspects[: middle + 1]
            elif found.verdict in ("no worse", "better"):
                passed += suspects[: middle + 1]
                last_good, suspects = suspects[middle], suspects[middle + 1 :]
            elif found.broken_side != "b":
                break
        return last_good, suspects

    def _search_merged_branch(self, commit: str) -> bool:
        """Whether the commit is a merge whose loss was already in the branch that it merged."""
        if branch := merged_branch(self._repository, commit):
            commits = commits_between(self._repository, *branch)
            if self._compare("search", branch[0], commits).worst:
                self._search(branch[0], commits)
                return True
        return False

    def _compare(self, purpose: Purpose, old: str, commits: Sequence[str]) -> PairedComparison:
        """`old` with the last of the `commits` that follow it."""
        new, skipped = commits[-1], [commit for commit in commits if commit in self._broken][:MOST_SKIPPED_NAMED]
        question = replace(self._question, a=old, b=new, subject=subject_of(self._repository, new))
        question = replace(question, purpose=purpose, commits=len(commits), skipped=skipped)
        a, b = self._spec_at(old), self._spec_at(new)
        if old in self._broken or new in self._broken:
            side: Side = "a" if old in self._broken else "b"
            found = PairedComparison(question, broken_side=side, fault=self._broken.get(old) or self._broken[new])
        else:
            found = compare_sides(
                self._loop, self._plan, a, b, question, max_seconds=self._max_seconds, whole_runs=self._whole_runs
            )
            if found.broken_side == "b" and purpose == "search":
                self._broken[new] = str(found.fault)
        self._tell(found)
        return found

    def _check_ends(self, *ends: str) -> None:
        """A fault that both have is bad input, and not a commit's."""
        for commit in ends:
            if faults := self._check_out(self._plan.specs, commit):
                self._broken[commit] = "\n".join(faults)
        if len(self._broken) == len(ends):
            raise Faults(self._broken.values())

    def _spec_at(self, commit: str) -> RunSpec:
        (spec,) = self._at([self._point], commit)
        if spec not in self._checked_out:
            try:
                faults = self._check_out([self._point], commit)
            except UserError as error:  # such as a submodule that is no longer there
                faults = [str(error)]
            if faults:
                self._broken[commit] = "\n".join(faults)
        return spec

    def _check_out(self, points: Sequence[RunSpec], commit: str) -> list[str]:
        """Adds their files to the plan, and returns their faults."""
        specs, faults = self._at(points, commit), list[str]()
        self._checked_out += specs
        files = with_checked_inputs(replace(self._plan, specs=specs), faults, self._loop.listener.say).files
        if not faults:
            self._plan = replace(self._plan, files=self._plan.files | files)
        return faults

    def _at(self, points: Sequence[RunSpec], commit: str) -> list[RunSpec]:
        specs = [replace(spec, point=replace(spec.point, git=commit[:12])) for spec in points]
        return at_revisions(specs, self._plan.sweep.id)
