import shutil

import pytest

from axsweep.runtime import demo


@pytest.fixture(scope="session")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("made")
    demo.write_demo_model(folder / "file.onnx")
    demo.write_demo_clip(folder / "file.mp4")
    return folder


@pytest.fixture
def place(made, tmp_path):
    """Put a real model (for a name that ends in .onnx) or a real clip at each path."""

    def copy(*names):
        for name in names:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(made / ("file.onnx" if name.endswith(".onnx") else "file.mp4"), tmp_path / name)

    return copy
