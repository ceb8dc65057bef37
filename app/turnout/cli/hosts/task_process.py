"""The entry point of a task process, which a worker starts: `THREADS LOG_LEVEL IMPORT... FILE FILE FILE`."""

import faulthandler
import io
import os
import socket
import sys

import uvloop

from turnout import tasks
from turnout.cli.hosts.lifetime import tune_garbage_collector
from turnout.cli.hosts.logs import log_to_stderr
from turnout.contrib import with_frameworks
from turnout.errors import TurnoutError
from turnout.jobs import backends
from turnout.settings import Settings
from turnout.worker.pool.channel import CannotStart, Ready, open_board
from turnout.worker.pool.child import Child
from turnout.worker.pool.remote import Sender
from turnout.worker.tasks import sentry
from turnout.worker.tasks.imports import adopt_procrastinate, import_modules
from turnout.worker.tasks.info import describe
from turnout.worker.tasks.lifespan import shut_down, start_up
from turnout.worker.tasks.step_logs import copy_logging_to_steps


def main(threads: str, log_level: str, *rest: str) -> None:
    imports, files = rest[:-3], list(map(int, rest[-3:]))
    for file in files:
        os.set_inheritable(file, False)
    inbox = socket.socket(fileno=files[0])
    sender = Sender(socket.socket(fileno=files[1]), bell=inbox)
    faulthandler.enable(all_threads=False)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(line_buffering=True)  # or a kill would lose what tasks have printed
    tasks.checks_options, backends.in_worker = False, True
    try:
        import_modules(with_frameworks(imports))
        notices = adopt_procrastinate()
        log_to_stderr(Settings.from_environment(), log_level)
        start_up(loop := uvloop.new_event_loop())
        described = list(map(describe, tasks.registered().values()))
    except TurnoutError as refusal:
        sender.send(CannotStart(refusal.code, str(refusal)))
        return
    copy_logging_to_steps(task.function.__module__ for task in tasks.registered().values())
    sentry.remember_scope()
    tune_garbage_collector()
    child = Child(inbox, sender, open_board(files[2]), int(threads))
    sender.send(Ready(described, notices))
    child.serve(loop)
    shut_down(loop)


if __name__ == "__main__":
    main(*sys.argv[1:])
