import os

import pytest

from tests.api.conftest import send as send


@pytest.fixture
def rounds():
    """How many times the usual amount a fuzz tries. TURNOUT_TEST_FUZZ=100 is a long run."""
    return int(os.environ.get("TURNOUT_TEST_FUZZ", 1))
