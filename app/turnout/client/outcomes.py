"""What an ended run gives its caller: the output, or an exception."""

from turnout.errors import TurnoutError
from turnout.values import Json
from turnout.wire import Run


class RunFailed(TurnoutError):
    """The run failed or was cancelled. `code` is its error's code, and `run` has the rest."""

    def __init__(self, run: Run) -> None:
        subject = f"Run {run.id} of {run.workflow}"
        if run.status == "failed" and run.error:
            place = f' at node "{run.error.node}"' if run.error.node else ""
            super().__init__(
                run.error.code, f"{subject} failed{place} ({run.error.code}): {run.error.message}"
            )
        else:
            super().__init__(run.status, f"{subject} was {run.status}.")
        self.run = run
        self.args = (run,)  # Pickle rebuilds an exception from its arguments.


def output_of(run: Run) -> Json:
    if run.status != "completed":
        raise RunFailed(run)
    return run.output
