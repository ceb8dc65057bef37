"""A process of the cluster: `turnout` itself, or `agent NAME`."""

import ctypes
import os
import signal
import sys
import threading
import time
from pathlib import Path

from tests.chaos import sabotage

_PR_SET_PDEATHSIG = 1


def main():
    # Even a frozen process goes when the run that started it is killed.
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.environ.pop("FAKETIME_SHARED", None):
        _tame_faketime()
    print(f"The clock says {time.time()}", flush=True)
    if safeguard := os.environ.get(sabotage.VARIABLE):
        sabotage.SAFEGUARDS[safeguard]()
    if sys.argv[1] == "agent":
        from tests.chaos.claimants import serve_as_agent

        print("The agent is serving.", flush=True)
        serve_as_agent(sys.argv[2])
    else:
        from turnout.cli.main import main as turnout
        from turnout.store.write import last_seen

        # Throttled work is always about, and would keep the workers from ever trying a guarded claim.
        last_seen._NEEDS_LOCK_SECONDS = 0.1
        turnout(prog_name="turnout")


def _tame_faketime():
    """Keep it to this process, and leave none of its files behind after a kill."""
    del os.environ["LD_PRELOAD"]
    for name in ("faketime_shm", "sem.faketime_sem"):
        Path(f"/dev/shm/{name}_{os.getpid()}").unlink(missing_ok=True)
    time.sleep = threading.Event().wait  # libfaketime 0.9.10 makes Python's own fail with EINVAL.


if __name__ == "__main__":
    main()
