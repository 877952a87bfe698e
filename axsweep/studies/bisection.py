"""Find the commits at which a point got worse, by comparing revisions as `ab` does."""

import os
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
from axsweep.sweep.revisions import remove_checkouts

MOST_SKIPPED_NAMED = 20


class Bisection:
    """`plan` is a draft whose specs are the points, and `points_at` gives them as a commit has them.

    `tell` hears of each comparison as it ends.
    """

    def __init__(
        self,
        loop: RunLoop,
        plan: Plan,
        points_at: Callable[[str], Sequence[RunSpec]],
        question: Question,
        tell: Callable[[PairedComparison], None],
        max_seconds: float,
        whole_runs: bool,
    ) -> None:
        self._loop, self._plan, self._question, self._tell = loop, plan, question, tell
        self._max_seconds, self._whole_runs = max_seconds, whole_runs
        self._repository, self._points_at = repository_of(os.getcwd()), points_at
        self._point = 0  # the place, among the points, of the one that is compared
        self._specs: dict[str, Sequence[RunSpec]] = {}  # of the points, by commit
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
            for place, name in enumerate(point_names(points)):
                self._point, self._question = place, replace(self._question, point=name, points=len(points))
                if worst := self._compare("ends", good, commits).worst:
                    self._question = replace(self._question, metrics=[worst.name], points=1)
                    self._search(good, commits)
                    return
        finally:
            remove_checkouts(spec for specs in self._specs.values() for spec in specs)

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
        for commit in (each for each in (old, new) if each not in self._specs):  # it may lack even a submodule
            self._check_out(commit, slice(self._point, self._point + 1), UserError)
        if old in self._broken or new in self._broken:
            side: Side = "a" if old in self._broken else "b"
            found = PairedComparison(question, broken_side=side, fault=self._broken.get(old) or self._broken[new])
        else:
            a, b = (self._specs[commit][self._point] for commit in (old, new))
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
            self._check_out(commit, slice(None), Faults)
        if len(self._broken) == len(ends):
            raise Faults(self._broken.values())

    def _check_out(self, commit: str, wanted: slice, breaking: type[UserError]) -> None:
        """Adds the files of the wanted points to the plan, or notes that the commit is broken. Other errors pass."""
        self._specs[commit], faults = (), list[str]()
        try:
            self._specs[commit] = self._points_at(commit)
            own = replace(self._plan, specs=list(self._specs[commit][wanted]))
            files = with_checked_inputs(own, faults, self._loop.listener.say).files
        except breaking as error:
            faults.append(str(error))
        if faults:
            self._broken[commit] = "\n".join(faults)
        else:
            self._plan = replace(self._plan, files=self._plan.files | files)
