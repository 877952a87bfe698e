"""The test driver, as a fixture."""

import pytest

from tests.counters.fake_gpu import FakeGpu


@pytest.fixture
def gpu(tmp_path_factory, monkeypatch):
    return FakeGpu(tmp_path_factory, monkeypatch)
