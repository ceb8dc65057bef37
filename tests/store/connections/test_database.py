import socket
from dataclasses import replace

import psycopg
import pytest

from tests.support.postgres import with_database
from turnout.errors import Unavailable
from turnout.settings import Settings
from turnout.store.connections.database import open_database
from turnout.store.embedded import embedded_postgres


def settings(url, **others):
    return replace(Settings.from_environment(), database_url=url, **others)


def refusal(url):
    with pytest.raises(Unavailable) as caught, open_database(settings(url)):
        pass
    return caught.value


@pytest.fixture
def closed_port():
    with socket.socket() as bound:
        bound.bind(("127.0.0.1", 0))
        yield bound.getsockname()[1]


@pytest.mark.parametrize("scheme", ["postgresql", "postgres", "postgresql+psycopg", "postgresql+asyncpg"])
def test_a_given_url_is_used_and_no_embedded_server_is_made(postgres, scheme, tmp_path):
    with open_database(settings(postgres.replace("postgresql", scheme, 1), data_dir=tmp_path)) as url:
        assert url == postgres
    assert not list(tmp_path.iterdir())


def test_an_unreachable_database_is_named_without_its_password(closed_port):
    error = refusal(f"postgresql://app:hunter2@127.0.0.1:{closed_port}/app")
    assert f"127.0.0.1, port {closed_port}: Connection refused" in error.message
    assert "hunter2" not in str(error)


@pytest.mark.parametrize(
    "url",
    [
        "mysql://app:hunter2@{place}/app",
        "app:hunter2@{place}/app",
        "postgresql://app:x@hunter2@{place}/app",
        "postgresql://app:x/hunter2@{place}/app",
        "postgresql://app:hunter2/x?y@{place}/app",
        "postgresql://app:hunter2%zz@{place}/app",
        "postgresql://app:hunter2%ff@{place}/app",
        "postgresql://app:hunter2 x@{place}/app",
        "postgresql://app:hunter2@{place}x/app",
        "postgresql://app:hunter2@{place}/app?schema=public",
    ],
)
def test_a_bad_url_is_refused_without_showing_its_password(url, closed_port):
    error = refusal(url.format(place=f"127.0.0.1:{closed_port}"))
    assert error.code == "database_url"
    assert "hunter2" not in str(error)


def test_a_bad_parameter_value_is_named(postgres):
    assert "sslmode" in refusal(f"{postgres}&sslmode=yes").message
    assert "connect_timeout" in refusal(f"{postgres}&connect_timeout=soon").message


def test_a_database_that_does_not_exist_is_named(postgres):
    assert 'database "absent" does not exist. Create it' in refusal(with_database(postgres, "absent")).message


def test_a_database_that_is_not_utf8_is_refused(postgres):
    with psycopg.connect(postgres, autocommit=True) as admin:
        admin.execute("CREATE DATABASE latin ENCODING LATIN1 TEMPLATE template0")
    error = refusal(with_database(postgres, "latin"))
    assert error.code == "database_encoding"
    assert "LATIN1" in error.message


def test_a_wrong_password_is_refused_without_being_shown(tmp_path):
    with open_database(settings(None, data_dir=tmp_path)) as url, psycopg.connect(url) as admin:
        admin.execute("CREATE ROLE app LOGIN PASSWORD 'p@ss/word'")
    (tmp_path / "postgres/pg_hba.conf").write_text("local all all scram-sha-256\n")
    with embedded_postgres(tmp_path) as url:
        error = refusal(url.replace("turnout@", "app:hunter2@"))
        assert 'password authentication failed for user "app". Check the user' in error.message
        assert "hunter2" not in str(error)
        with open_database(settings(url.replace("turnout@", "app:p%40ss%2Fword@"))):
            pass


def test_a_database_that_is_lost_during_start_up_is_named(postgres):
    with (
        pytest.raises(Unavailable, match="Check that Postgres is running"),
        open_database(settings(postgres)) as url,
        psycopg.connect(url) as connection,
    ):
        connection.execute("SELECT pg_terminate_backend(pg_backend_pid())")
