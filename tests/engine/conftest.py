import pytest

from tests.support.memory import Memory
from turnout import values
from turnout.engine import machine
from turnout.engine.core.facts import NotLoaded
from turnout.errors import TurnoutError
from turnout.testing.memory import Action, Transaction

MOST_RUNS_COMPARED = 40


@pytest.fixture
def memory():
    return Memory()


def snapshot(tree):
    runs = [tree.root, *list(tree.runs.values())[-MOST_RUNS_COMPARED:]]
    states = [(run.id, run.status, run.error, run.cursor, run.work) for run in runs]
    sizes = map(len, (tree.runs, tree.agenda, tree.changed, tree.entries, tree.effects, tree.offered))
    return values.dumps([states, *sizes, tree.revoked])


def unchanged_if_it_stops(trees, function, *arguments):
    before = [snapshot(tree) for tree in trees]
    try:
        return function(*arguments)
    except (NotLoaded, TurnoutError) as stop:
        assert [snapshot(tree) for tree in trees] == before, f"The tree changed before {stop!r}."
        raise


@pytest.fixture(autouse=True)
def nothing_changes_before_a_load_or_a_refusal(monkeypatch):
    """Hold every action, and every act of the machine, to the engine's one rule."""
    act, run = machine.act, Transaction.run

    def checked(action):
        return Action(
            action.run_id, lambda tx: unchanged_if_it_stops(list(tx.trees.values()), action.apply, tx)
        )

    monkeypatch.setattr(machine, "act", lambda tree, *rest: unchanged_if_it_stops([tree], act, tree, *rest))
    monkeypatch.setattr(Transaction, "run", lambda tx, actions: run(tx, list(map(checked, actions))))
