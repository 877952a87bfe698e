"""A stand-in for the Voyager SDK with its documented shape. It drives no card: its numbers are constants.

`release.py` is written when it is installed. What it was asked to do is appended to ./sdk_calls.jsonl.
"""

from axelera.runtime import _bench, op, scheduler  # noqa: F401
from axelera.runtime.release import BENCH_IN_ZOO, VERSION

__version__ = VERSION
if not BENCH_IN_ZOO:
    bench = _bench  # an attribute only: importing `axelera.runtime.bench` fails
