"""A room, on a real server that is killed while its members speak."""

import itertools
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from turnout import Conflict

MEMBERS = ["first", "second", "third"]
ROUNDS = 6


@pytest.mark.heavy
def test_a_three_member_room_survives_kill_9_with_no_message_lost_or_doubled(cluster):
    server = cluster.serve()
    client = cluster.client()
    members = {name: {"starts": True} for name in MEMBERS}
    client.publish({"name": "room", "nodes": {"talk": {"kind": "team", "members": members, "max_turns": 99}}})
    run = client.start("room")
    heard, said, turns, killed = [], [], itertools.count(), threading.Event()

    def take_turns():
        """Each message is passed on to the next member, with its count raised."""
        while not client.get_run(run.id).ended:
            for turn in client.claim(wait=0.2, lease_seconds=2):
                name, woken_by = turn.input["member"], turn.input["woken_by"]
                following = MEMBERS[(MEMBERS.index(name) + 1) % len(MEMBERS)]
                threads = [one["text"].split() for one in woken_by] or [(name, 0)]
                texts = [f"{origin} {int(count) + 1}" for origin, count in threads if int(count) < ROUNDS]
                posts = [{"text": text, "mentions": [following]} for text in texts]
                if next(turns) == 4:  # With this turn in hand, and the others' wherever they are.
                    server.kill()
                    killed.set()
                try:
                    client.submit(turn.id, turn.token, {"posts": posts})
                except Conflict:
                    continue  # Its lease ran out while the server was away, and the turn is on offer again.
                said.extend(texts)
                heard.extend(one["text"] for one in woken_by)

    with ThreadPoolExecutor(len(MEMBERS)) as pool:
        speakers = [pool.submit(take_turns) for _ in MEMBERS]
        assert killed.wait(60)
        cluster.serve()
        for speaker in speakers:
            speaker.result()

    expected = sorted(f"{name} {count}" for name, count in itertools.product(MEMBERS, range(1, ROUNDS + 1)))
    stored = list(client.messages(next(client.steps(run.id)).id))
    assert client.result(run.id)["outcome"] == "quiet"
    assert [one.number for one in stored] == list(range(1, len(expected) + 1))
    assert sorted(one.text for one in stored) == sorted(said) == sorted(heard) == expected
