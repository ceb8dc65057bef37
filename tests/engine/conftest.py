import pytest

from tests.support.memory import Memory


@pytest.fixture
def memory():
    return Memory()
