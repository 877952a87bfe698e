"""Watch for a busy host pass by pass, since a burst that spoils one pass is lost in the mean of a whole run."""

from axsweep.host.load import CpuTimes


class ContentionWatch:
    """Reads the host as each pass begins and ends, so outside the clocks."""

    def __init__(self) -> None:
        self._pass, self._began = "", CpuTimes.now()
        self._run_began = self._began
        self._spent: dict[str, CpuTimes] = {}

    def on_pass(self, name: str) -> None:
        now = CpuTimes.now()
        if self._pass:
            self._spent[self._pass] = now.since(self._began)
        self._pass, self._began = name, now

    def disturbance(self) -> str | None:
        timed = {name: spent for name, spent in self._spent.items() if name != "warmup"}
        spans = {f"the {name} pass": spent for name, spent in timed.items()}
        if timed:  # short passes show it only together
            spans["its passes"] = CpuTimes(*map(sum, zip(*timed.values(), strict=True)))
        if not timed or spans["its passes"].is_too_short:  # some back ends don't tell of their passes
            spans["the run"] = CpuTimes.now().since(self._run_began)
        return next((f"{why} in {name}" for name, spent in spans.items() if (why := spent.disturbance())), None)
