"""Child processes that never outlive their step, or the process that started them."""

from turnout.processes.environment import child_environment
from turnout.processes.running import CannotStart, Finished, OutputTooLarge, run_process

__all__ = ["CannotStart", "Finished", "OutputTooLarge", "child_environment", "run_process"]
