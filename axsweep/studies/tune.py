"""`tune`: make the runs that the search asks for, and then confirm its winner against the default settings."""

import math
from collections.abc import Callable, Generator, Sequence
from dataclasses import replace
from itertools import count

from axsweep.analysis.paired import PairedComparison
from axsweep.analysis.tuning import BATCH, WINDOW, Round, Trial, Tuned, search
from axsweep.backends import EngineBackend
from axsweep.errors import Faults, UserError
from axsweep.launchers import Job
from axsweep.records.agreement import REDUCED_PRECISIONS
from axsweep.records.durations import default_timeout
from axsweep.records.pairing import Question
from axsweep.records.point import Backend, Budget
from axsweep.records.run import TUNE_TRACK, RunRecord
from axsweep.records.spec import RunSpec
from axsweep.records.tails import LEAST_FOR_P99
from axsweep.report.progress import QuietRounds, outcome_text
from axsweep.report.tune_table import trial_name
from axsweep.store import Location
from axsweep.studies.ab import MAX_SECONDS, compare_sides
from axsweep.studies.sides import draft_study
from axsweep.studies.tune_runs import Purpose, learn, winner_of
from axsweep.studies.tune_space import Option, Space
from axsweep.sweep.checks import PointChecks
from axsweep.sweep.loop import RunLoop
from axsweep.sweep.matrix import replacements
from axsweep.sweep.naming import series_key
from axsweep.sweep.plan import Plan
from axsweep.sweep.planner import with_checked_inputs

# Of a throughput pass, which lasts longer than the shortest only to give a slow model enough frames.
SHORTEST_RUN_S, CONFIRMING_RUN_S, LONGEST_RUN_S = 0.6, 0.3, 30.0
LEAST_FRAMES = 30
CLEAR_GAIN, CLOSE_CALL_S = 0.25, 15.0


class Tuning:
    """The strategy. Making one checks the inputs, and raises UserError."""

    def __init__(
        self, space: Space, max_p99_ms: float | None, min_agreement_pct: float, say: Callable[[str], None]
    ) -> None:
        self._space, self._max_p99_ms, self._say = space, max_p99_ms, say
        options = [*space.defaults, *space.options]
        # Without `reference=`, every variant of the model must agree with the first.
        first = options[0].config
        implied = first.model if isinstance(first.backend, EngineBackend) else None
        configs = [replace(each.config, reference_model=each.config.reference_model or implied) for each in options]
        draft = draft_study(configs, TUNE_TRACK)
        self._plan, self._typed_urls = _with_files(draft.plan, say), draft.typed_urls
        self.sweep_id = self._plan.sweep.id
        self._checks = PointChecks(self._plan.files, say)

        by_key: dict[str, Trial] = {}
        self.options: dict[Trial, Option] = {}
        self._specs: dict[Trial, RunSpec] = {}
        trials = []
        for option, spec in zip(options, draft.plan.specs, strict=True):
            trials.append(trial := by_key.setdefault(series_key(spec.point), Trial(spec.point_fields, option.counts)))
            self.options[trial], self._specs[trial] = option, spec
        self._trials = list(dict.fromkeys(trials[len(space.defaults) :]))
        self._default = self._first_that_runs(trials[: len(space.defaults)])
        self._purpose = Purpose(max_p99_ms, min_agreement_pct, default_may_win=self._default in self._trials)
        self._winner: Trial | None = None
        self._numbers, self._jobs = count(1), dict[str, tuple[Trial, Job]]()
        self._records: dict[Trial, RunRecord] = {}  # the first of each
        self._disturbed: list[Job] = []
        self._rounds = self._job_rounds()

    def run(self, location: Location) -> Tuned:
        loop = RunLoop(location, QuietRounds(self._say), self._typed_urls)
        self._say(f"Sweep {self.sweep_id}, in track {TUNE_TRACK}")
        loop.open_history()
        loop.run(self)
        winner, default = self._winner, self._default
        confirmation = self._confirm(winner, loop) if winner and winner is not default else None
        winner = winner_of(winner, default, confirmation, self._purpose)
        tried = [trial for trial in self._specs if trial.fps_of_runs or trial.cannot_run]
        return Tuned(
            tried, default, self._winner, winner, confirmation, self._space.skipped, self._records.get(default)
        )

    def _confirm(self, winner: Trial, loop: RunLoop) -> PairedComparison:
        """Brief whole runs soon show a clear gain. Turns see a smaller one, but are slow where the windows differ."""
        self._say("Confirming the winner against the default settings.")
        is_clear = winner.fps > (1 + CLEAR_GAIN) * self._default.fps
        a, b = (replace(self._brief(trial, CONFIRMING_RUN_S), reference=None) for trial in (self._default, winner))
        question = Question(a="default", b="winner", metrics=["fps"])
        max_seconds = MAX_SECONDS if is_clear else CLOSE_CALL_S
        whole_runs = is_clear or winner.counts[WINDOW] != self._default.counts[WINDOW]
        return compare_sides(loop, self._plan, a, b, question, max_seconds=max_seconds, whole_runs=whole_runs)

    def ask(self) -> Sequence[Job]:
        return next(self._rounds, ())

    def tell(self, record: RunRecord) -> None:
        trial, job = self._jobs[record.replaces or record.id]
        learn(trial, record, self._records)
        if record.status == "ok" and record.disturbance and not record.replaces:
            self._disturbed.append(job)
        self._say(f"{trial_name(trial, self._default)}: {outcome_text(record)}")

    def _job_rounds(self) -> Generator[list[Job], None, None]:
        yield from self._measuring(Round([self._default], checks_answers=True))
        if self._default.cannot_run:
            return
        if "engine.name" not in self._records[self._default].provenance:  # a recipe with an engine of its own
            backend = self._specs[self._default].point.backend
            self._trials = [each for each in self._trials if self._specs[each].point.backend == backend] or self._trials
        rounds = search(self._trials, self._default.counts, self._max_p99_ms)
        while True:
            try:
                yield from self._measuring(next(rounds))
            except StopIteration as end:
                self._winner = end.value
                return
            self._refuse_reduced_reference()

    def _measuring(self, wanted: Round) -> Generator[list[Job], None, None]:
        """The round's jobs, and then its disturbed ones again if the host has become quiet."""
        self._mark_what_cannot_run(wanted.trials)
        if jobs := [self._job(trial, wanted.checks_answers) for trial in wanted.trials if not trial.cannot_run]:
            yield jobs
        disturbed, self._disturbed = self._disturbed, []
        if again := replacements(disturbed, self._say):
            yield again

    def _job(self, trial: Trial, checks_answers: bool) -> Job:
        spec = self._brief(trial, SHORTEST_RUN_S)
        spec = spec if checks_answers else replace(spec, reference=None)
        job = self._plan.job(next(self._numbers), spec, repeat=len(trial.fps_of_runs))
        purpose = self._purpose._replace(is_last_check=checks_answers and bool(trial.fps_of_runs))
        job = replace(job, provenance=purpose.as_provenance())
        self._jobs[job.id] = trial, job
        return job

    def _brief(self, trial: Trial, least_s: float) -> RunSpec:
        """With a budget that nearly all goes to the throughput pass, unless the user gave one."""
        spec = self._specs[trial]
        if self._space.has_own_budget:
            return spec
        frames = max(LEAST_FRAMES, 4 * trial.counts[WINDOW], 1.5 * LEAST_FOR_P99 if self._max_p99_ms else 0)
        known = (each.fps for each in self._records if each.family == trial.family)
        fps = trial.fps or max(known, default=self._default.fps) or math.inf
        seconds = round(min(max(least_s, frames / fps), LONGEST_RUN_S), 1)
        # `settle_pct` keeps the profiled pass to a quarter of that.
        point = replace(spec.point, budget=Budget("tune", iterations=1, seconds=seconds, device_frames=1, settle_pct=1))
        return replace(spec, point=point, timeout_s=self.options[trial].config.timeout or default_timeout(point))

    def _mark_what_cannot_run(self, trials: Sequence[Trial]) -> None:
        outcomes = self._checks.outcomes([self._specs[trial].point for trial in trials])
        for trial, outcome in zip(trials, outcomes, strict=True):
            batch = trial.counts.get(BATCH, 1)
            if outcome.status != "ok":
                trial.cannot_run = outcome.error
            elif (
                batch > 1
                and "engine.name" in outcome.provenance
                and outcome.provenance.get("engine.batch") != str(batch)
            ):
                trial.cannot_run = f"{trial.fields['model']} has a fixed batch, so {BATCH} would do nothing"

    def _first_that_runs(self, trials: Sequence[Trial]) -> Trial:
        for trial in trials:
            self._mark_what_cannot_run([trial])
            if not trial.cannot_run:
                return trial
        raise Faults(str(trial.cannot_run) for trial in trials)

    def _refuse_reduced_reference(self) -> None:
        """A glob can put a quantized file first, and its original would then be the one that disagrees."""
        precisions = {run.model: run.provenance.get("engine.model_precision") for run in self._records.values()}
        first = self._records[self._default].model
        is_implied = not self.options[self._default].config.reference
        if is_implied and precisions[first] in REDUCED_PRECISIONS and "f32" in precisions.values():
            raise UserError(
                f"the first model is the reference, and {first} is {precisions[first]} while another is f32; "
                "list the original first, or name it with reference="
            )


def _with_files(draft: Plan, say: Callable[[str], None]) -> Plan:
    """Each model is checked once, at its first back end's defaults. A fault of any other point only skips that."""
    firsts = {repr(spec.point.model): spec for spec in reversed(draft.specs)}.values()
    specs = [replace(spec, point=replace(spec.point, backend=_at_defaults(spec.point.backend))) for spec in firsts]
    plan = with_checked_inputs(replace(draft, specs=specs), faults := list[str](), say)
    if faults:
        raise Faults(faults)
    return plan


def _at_defaults(backend: Backend) -> Backend:
    return replace(Backend(backend.kind), python=backend.python) if isinstance(backend, EngineBackend) else backend
