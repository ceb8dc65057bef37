"""The folders that steps run in, and who holds each.

A slot is held by a lock on its folder. The lock ends with a process that is killed, and stays with one
that is frozen, whose successor therefore takes another slot.
"""

import errno
import fcntl
import itertools
import os
import time
from collections.abc import Iterator
from pathlib import Path

import msgspec

from turnout.workspace.copies import Copy

IDLE_SECONDS = 24 * 3_600
# With this many slots, a new line of commits takes over the longest idle one, to reuse its files.
_PLENTY = 8


class Use(msgspec.Struct, frozen=True):
    """The last step in a slot. A writer's work is safe as far as `saved`, a commit in the repository."""

    step: str = ""
    given: str = ""
    saved: str = ""
    writes: bool = False
    resumable: bool = False
    began: float = 0


class Slot:
    def __init__(self, copy: Copy, folder: Path, lock: int) -> None:
        self.copy = copy
        self.folder = folder
        self._lock = lock

    @classmethod
    def hold(cls, copy: Copy, folder: Path) -> "Slot | None":
        try:
            lock = os.open(folder, os.O_RDONLY)
        except FileNotFoundError:
            return None
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if os.path.samestat(os.fstat(lock), folder.stat()):  # or it was renamed before we had it
                return cls(copy, folder, lock)
        except (BlockingIOError, FileNotFoundError):
            pass
        os.close(lock)
        return None

    @property
    def use(self) -> Use:
        return _use_of(self.folder)

    def record(self, use: Use) -> None:
        draft = self.folder / "use.new"
        draft.write_bytes(msgspec.json.encode(use))
        draft.replace(self.folder / "use.json")

    def release(self) -> None:
        fcntl.flock(self._lock, fcntl.LOCK_UN)  # a forked child may have the descriptor too
        os.close(self._lock)


def take(copy: Copy, line: str) -> Slot:
    """Lock the slot that this line of commits used last, if it is free, and otherwise another."""
    root = copy.home / "checkouts"
    root.mkdir(exist_ok=True)
    for folder in sorted(root.glob(f"{line}*"), key=lambda folder: -_use_of(folder).began):
        if slot := Slot.hold(copy, folder):
            return slot
    if len(os.listdir(root)) >= _PLENTY:  # noqa: PTH208
        for slot in idle(copy, 0):
            if not slot.use.resumable:
                return _rename(slot, root, line)
            slot.release()
    with copy.scratch() as scratch:
        folder = Path(scratch, "slot")
        folder.mkdir()
        slot = Slot.hold(copy, folder)
        assert slot is not None
        slot.record(Use())  # a rename would replace an empty folder
        return _rename(slot, root, line)


def idle(copy: Copy, seconds: float) -> Iterator[Slot]:
    """Lock and yield the slots that have been unused for so long, oldest first. The caller releases each."""
    for used, folder in sorted((last_change(folder), folder) for folder in copy.home.glob("checkouts/*")):
        if used <= time.time() - seconds and (slot := Slot.hold(copy, folder)):
            yield slot


def last_change(path: Path) -> float:
    try:
        return path.stat().st_mtime
    except FileNotFoundError:
        return 0


def _rename(slot: Slot, root: Path, line: str) -> Slot:
    for number in itertools.count(1):
        try:
            slot.folder = slot.folder.rename(root / (line if number == 1 else f"{line}-{number}"))
            break
        except OSError as error:
            if error.errno not in (errno.ENOTEMPTY, errno.EEXIST):
                slot.release()
                raise
    return slot


def _use_of(folder: Path) -> Use:
    try:
        return msgspec.json.decode((folder / "use.json").read_bytes(), type=Use)
    except FileNotFoundError:
        return Use()
    except msgspec.DecodeError:  # cut short by a loss of power: whatever is there may be someone's work
        return Use(step="unknown", writes=True)
