import os

import pytest


def unavailable(reason):
    """Skip a test that needs something absent; in CI, where everything is installed, fail it."""
    if os.environ.get("BAKEOFF_TEST_REQUIRE_ALL"):
        pytest.fail(reason)
    pytest.skip(reason)
