import json
import os
import subprocess

import pytest

from turnout import Malformed
from turnout.client.address import DEFAULT_URL, locate
from turnout.settings import Settings


@pytest.fixture
def find(tmp_path, monkeypatch):
    for name in [
        name for name in os.environ if name.startswith("TURNOUT_") or name.lower().endswith("_proxy")
    ]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("TURNOUT_DATA_DIR", str(tmp_path))
    (tmp_path / "admin.token").write_text("local-admin\n")
    (tmp_path / "agent.token").write_text("local-agent\n")
    return lambda url=None, token=None, role="admin": locate(Settings.from_environment(), url, token, role)


def test_an_argument_beats_the_environment_which_beats_the_data_folder(find, tmp_path, monkeypatch):
    (tmp_path / "server.json").write_text(json.dumps({"url": "http://127.0.0.1:1", "pid": os.getpid()}))
    assert (find().url, find().token, find(role="agent").token) == (
        "http://127.0.0.1:1",
        "local-admin",
        "local-agent",
    )
    monkeypatch.setenv("TURNOUT_URL", "http://127.0.0.1:2/")
    monkeypatch.setenv("TURNOUT_TOKEN", "from-environment")
    assert (find().url, find().token) == ("http://127.0.0.1:2", "from-environment")
    given = find("http://127.0.0.1:3", "given")
    assert (given.url, given.token) == ("http://127.0.0.1:3", "given")


def test_the_note_of_a_dead_server_is_ignored_and_so_is_a_torn_one(find, tmp_path):
    (gone := subprocess.Popen(["true"])).wait()
    for note in (json.dumps({"url": "http://127.0.0.1:1", "pid": gone.pid}), '{"url": "ht'):
        (tmp_path / "server.json").write_text(note)
        assert find().url == DEFAULT_URL


def test_a_local_token_goes_only_to_a_local_server_and_never_through_a_proxy(find, monkeypatch):
    monkeypatch.setenv("http_proxy", "http://proxy.example:3128")
    for url in ("http://localhost:1", "http://127.0.0.2", "http://[::1]:1"):
        assert (find(url).token, find(url).proxy) == ("local-admin", None)
    for url in ("http://turnout.example", "http://127.0.0.1.example", "http://localhost.example"):
        assert (find(url).token, find(url).proxy) == (None, "http://proxy.example:3128")


@pytest.mark.parametrize("url", ["localhost:4320", "ftp://h", "http://", "http://h:x", "http://a:b@h"])
def test_an_address_that_is_no_server_url_is_refused(find, url):
    with pytest.raises(Malformed, match="must look like"):
        find(url)


def test_a_token_cannot_carry_a_header(find):
    with pytest.raises(Malformed, match="Copy it again"):
        find(token="a\r\nX-Other: b")
