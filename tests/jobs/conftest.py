import pytest

from turnout import tasks
from turnout.enqueueing import backends


@pytest.fixture(autouse=True)
def empty_registry(monkeypatch):
    monkeypatch.setattr(tasks, "_registry", {})


@pytest.fixture
def settings(monkeypatch, database, tmp_path):
    """Points this process at the test's database, and closes its connections afterwards."""
    monkeypatch.setenv("TURNOUT_DATABASE_URL", database)
    monkeypatch.setenv("TURNOUT_DATA_DIR", str(tmp_path / "data"))
    yield
    backends.close()
