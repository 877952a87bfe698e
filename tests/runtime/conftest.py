"""Each test starts with the default engine, and leaves no thread behind."""

import pytest

from axsweep.records.point import Backend
from axsweep.runtime.assemble import use_backend
from tests.runtime.builders import our_threads


@pytest.fixture(autouse=True)
def default_backend():
    use_backend(Backend())
    yield
    use_backend(Backend())
    assert not our_threads()


@pytest.fixture(params=["onnxruntime", "openvino"])
def engine(request):
    use_backend(Backend(request.param))
    return request.param
