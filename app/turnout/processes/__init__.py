"""Child processes that never outlive their step, or the process that started them."""

from turnout.processes.child import CannotStart, Finished, OutputTooLarge, run_process
from turnout.processes.environment import child_environment

__all__ = ["CannotStart", "Finished", "OutputTooLarge", "child_environment", "run_process"]
