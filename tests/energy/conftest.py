import pytest


@pytest.fixture
def root(tmp_path, monkeypatch):
    """The folder of a made-up host's `sys` and `dev`."""
    monkeypatch.setenv("AXSWEEP_SENSOR_ROOT", str(tmp_path / "host"))
    monkeypatch.delenv("AXSWEEP_SENSORS", raising=False)
    return tmp_path / "host"
