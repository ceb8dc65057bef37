"""A small Django project on a test's database, driven as its developer would."""

import subprocess
import sys
from pathlib import Path

import psycopg
from psycopg.conninfo import conninfo_to_dict

SITE = Path(__file__).with_name("site")


class Project:
    """Processes get no TURNOUT_DATABASE_URL. `settings` is Python, added to the project's own."""

    def __init__(self, cluster, settings="", root=SITE):
        self.cluster, self.root, self.env = cluster, root, cluster.env
        self.manage_py = root / "manage.py"
        del self.env["TURNOUT_DATABASE_URL"]
        parts = conninfo_to_dict(cluster.database)
        self.env.update(DB_NAME=parts["dbname"], DB_USER=parts["user"], DB_HOST=parts["host"])
        self.env.update(DB_PORT=parts.get("port", ""), DJANGO_SETTINGS_MODULE="local_settings")
        self.env.update(PYTHONPATH=str(cluster.folder))
        self.configure(settings)

    def configure(self, settings):
        (self.cluster.folder / "local_settings.py").write_text(f"from config.settings import *\n{settings}\n")

    def run(self, *arguments, code=0):
        """Run Python in the project's folder, and return what it prints."""
        command = [sys.executable, *map(str, arguments)]
        ended = subprocess.run(
            command, env=self.env, cwd=self.root, capture_output=True, text=True, timeout=90
        )
        assert ended.returncode == code, ended.stdout + ended.stderr
        return ended.stdout + ended.stderr

    def manage(self, *arguments, code=0):
        return self.run(self.manage_py, *arguments, code=code)

    def worker(self, *arguments):
        worker = self.cluster.spawn("worker", *arguments, program=[self.manage_py, "turnout"])
        worker.await_log("slots")
        return worker

    def sql(self, query, *arguments):
        with psycopg.connect(self.cluster.database, autocommit=True) as connection:
            cursor = connection.execute(query, arguments or None)
            return cursor.fetchall() if cursor.description else None
