"""Turnout's schema in a Django project: `migrate`, the test database, and databases that cannot work."""

import psycopg
import pytest

from tests.contrib.project import Project
from tests.support.postgres import as_superuser
from tests.support.processes import cluster_on
from turnout.store.admin.schema import check_schema

pytestmark = pytest.mark.heavy


@pytest.fixture
def project(empty_database, tmp_path):
    with cluster_on(empty_database, tmp_path) as cluster:
        yield Project(cluster)


def is_untouched(project):
    """Whether the real database has no schema, and no test database is left."""
    name = f"test_{project.env['DB_NAME']}%"
    left = project.sql("SELECT datname FROM pg_database WHERE datname LIKE %s", name)
    return not left and project.sql("SELECT to_regnamespace('turnout')") == [(None,)]


def test_django_s_runner_tests_enqueues_and_django_s_tasks_in_a_database_of_its_own(project):
    real = project.cluster.database
    project.env.update(TURNOUT_DATABASE_URL=real, TURNOUT_DIRECT_DATABASE_URL=real)

    assert "Ran 7 tests" in project.manage("test")

    assert is_untouched(project)


def test_pytest_django_makes_the_schema_without_migrations_and_reuses_it(project):
    pytest_django = "-m", "pytest", "-p", "no:cacheprovider", "--no-migrations", "-k", "not WithAWorker"

    assert "6 passed" in project.run(*pytest_django, "--reuse-db")
    assert "Ran 6 tests" in project.manage("test", "--keepdb", "--exclude-tag=worker")

    project.sql(f"DROP DATABASE test_{project.env['DB_NAME']}")
    assert is_untouched(project)


def test_migrate_puts_the_schema_in_the_named_database_under_the_assumed_role(project):
    with psycopg.connect(as_superuser(project.cluster.database), autocommit=True) as admin:
        admin.execute(f"GRANT CREATE ON DATABASE {project.env['DB_NAME']} TO owner")
    project.configure("""
DATABASES["jobs"] = DATABASES["default"]
DATABASES["jobs"]["OPTIONS"]["assume_role"] = "owner"
DATABASES["default"] = {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}
TURNOUT_DATABASE = "jobs"
""")

    assert "Turnout's schema is now at revision" in project.manage("migrate", "--database=jobs")
    project.manage("shell", "-c", "from notes.tasks import write; write.enqueue('text')")

    check_schema(project.cluster.database)
    owner = "SELECT nspowner::regrole::text FROM pg_namespace WHERE nspname = 'turnout'"
    assert project.sql(f"SELECT count(*), ({owner}) FROM turnout.runs") == [(1, "owner")]


def test_a_database_that_cannot_work_is_named(project):
    project.configure('DATABASES["default"] = {"ENGINE": "django.db.backends.sqlite3", "NAME": ":memory:"}')
    for command in (["check"], ["turnout", "worker"]):
        assert "Turnout needs PostgreSQL" in project.manage(*command, code=1)

    project.configure('TURNOUT_DATABASE = "jobs"; TASKS["default"]["OPTIONS"] = {"retries": 3}')
    refusals = project.manage("check", code=1)
    assert "must be the alias of one of DATABASES: default" in refusals
    assert 'no option "retries"' in refusals
