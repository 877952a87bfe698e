"""A fixture for each engine, and a check that no test leaves a thread behind."""

import pytest

from axsweep.records.point import Backend
from axsweep.runtime import engines
from tests.runtime.builders import our_threads


@pytest.fixture(autouse=True)
def no_thread_left():
    yield
    assert not our_threads()


@pytest.fixture(params=["onnxruntime", "openvino"])
def engine(request):
    with engines.using(Backend(request.param)):
        yield request.param
