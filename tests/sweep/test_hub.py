"""Hub files, through the hub's real client and the cache that it keeps. Nothing is downloaded."""

import os

from tests.sweep.builders import BRIEF, provenance, rows, write

COMMIT = "0123456789abcdef0123456789abcdef01234567"


def test_a_hub_model_is_measured_under_its_hub_name_with_its_revision(axsweep, place, monkeypatch):
    place(f"hub/models--owner--repo/snapshots/{COMMIT}/onnx/model.onnx")
    write("hub/models--owner--repo/refs/main", COMMIT)
    monkeypatch.setenv("HF_HUB_CACHE", os.path.abspath("hub"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    axsweep("model=hf://owner/repo/onnx/model.onnx", *BRIEF)
    axsweep(f"model=hf://owner/repo@{COMMIT}/onnx/model.onnx", *BRIEF)
    assert rows("select distinct model, status from runs") == [("owner/repo/onnx/model", "ok")]
    assert provenance("model.revision") == [COMMIT, COMMIT]
    said = axsweep("model=hf://owner/repo/none.onnx,hf://owner/other/m.onnx,hf://owner", expect=2).stderr
    assert "3 faults" in said
