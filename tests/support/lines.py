"""Counting Python's work, which unlike its time is the same on every run."""

import sys
import threading
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

import turnout

_SOURCE = str(Path(turnout.__file__).parent)


@contextmanager
def counting_lines():
    """Count the lines of Turnout's code that run, by function, on this thread and on any that it starts."""
    counts = Counter()

    def on_line(frame, event, argument):
        counts[frame.f_code.co_name] += event == "line"
        return on_line

    def on_call(frame, event, argument):
        return on_line if frame.f_code.co_filename.startswith(_SOURCE) else None

    before = sys.gettrace(), threading.gettrace()
    sys.settrace(on_call)
    threading.settrace(on_call)
    try:
        yield counts
    finally:
        sys.settrace(before[0])
        threading.settrace(before[1])
