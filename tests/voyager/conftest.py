"""One stand-in SDK of each schema, and a recipe in the test's folder."""

import pytest

from tests.voyager import sdk


@pytest.fixture(scope="session")
def old_sdk(tmp_path_factory):
    return sdk.install(tmp_path_factory.mktemp("sdk-1.8"), "1.8.0", host_ms=27.34, in_zoo=True)


@pytest.fixture(scope="session")
def new_sdk(tmp_path_factory):
    return sdk.install(tmp_path_factory.mktemp("sdk-1.10"), "1.10.0")


@pytest.fixture(autouse=True)
def recipe(isolated):
    sdk.write_recipe()
