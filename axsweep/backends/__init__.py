"""The built-in back ends' settings. Both a sweep and its workers import these, so they load no engine or SDK."""

from axsweep.backends.engines import EngineBackend

__all__ = ["EngineBackend"]
