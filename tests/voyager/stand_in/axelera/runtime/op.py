"""Pipelines that only remember how they were built."""

from dataclasses import dataclass, replace

from axelera.runtime import scheduler


@dataclass
class Pipeline:
    path: str
    policy: str | None = None

    def optimized(self, policy="inherit"):
        return replace(self, policy=policy)


def load(path):
    if not isinstance(path, str):
        raise TypeError("a path is a str")
    scheduler.log("load", path=path)
    return Pipeline(path)


def seq(*steps):
    return next(step for step in steps if isinstance(step, Pipeline))
