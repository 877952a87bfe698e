import pytest

from axsweep.host import patience
from axsweep.studies import judging, turn_budget


@pytest.fixture
def brief_turns(monkeypatch):
    """Steps that sleep need few frames, few pairs, and no quiet host."""
    monkeypatch.setattr(turn_budget, "PASS_S", 0.03)
    monkeypatch.setattr(turn_budget, "PASS_FRAMES", 1)
    monkeypatch.setattr(judging, "LEAST_PAIRS_IN_TURNS", 1)
    monkeypatch.setattr(patience, "_is_crowded", lambda: False)
