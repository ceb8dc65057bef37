"""`turnout serve`, when it cannot. The fixture also checks that no log has a traceback."""

import socket


def last_words(process, code=1):
    assert process.popen.wait(60) == code, process.log
    return process.log


def test_a_taken_port_is_named(cluster):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"Port {port} on 127.0.0.1 is taken" in last_words(cluster.spawn("serve", "--port", port))


def test_an_unreachable_database_is_named_without_its_password(cluster):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        port = unanswered.getsockname()[1]
        cluster.env["TURNOUT_DATABASE_URL"] = f"postgresql://app:hidden-word@127.0.0.1:{port}/app"
        log = last_words(cluster.spawn("serve", "--port", 0))
    assert str(port) in log
    assert "hidden-word" not in log


def test_a_module_that_cannot_be_imported_stops_the_server(cluster):
    server = cluster.spawn("serve", "--port", 0, "--import", "no_such_tasks")
    assert 'There is no module "no_such_tasks"' in last_words(server, code=2)
    assert not (cluster.folder / "data" / "server.json").exists()
