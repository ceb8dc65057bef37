"""Stands in for a coding agent under `turnout agent --exec`, for the examples that ship code.

Its first greeting has a flaw for a reviewer to see. If the file HANG exists, it takes that away and hangs,
with its work half done.
"""

import json
import os
import signal
import sys
from pathlib import Path

TEST = """\
import unittest
from greeting import greet

class Greeting(unittest.TestCase):
    def test_it_names_the_guest(self):
        self.assertIn("world", greet("world"))
"""
work = json.load(sys.stdin)
greeting, hang = Path("greeting.py"), Path(os.environ.get("HANG", "/nowhere"))


def write(word):
    greeting.write_text(f'def greet(name):\n    return f"{word}, {{name}}"\n')


def implement():
    findings = (work["input"] or {}).get("findings", [])
    if hang.exists():
        Path("test_greeting.py").write_text(TEST)
        hang.unlink()
        signal.pause()
    write("Welcome" if "Warmer, please." in findings else "Hello" if findings else "Helo")
    return {"outcome": "done", "summary": f"It greets, after {len(findings)} findings."}


def review():
    findings = ["Helo is misspelt."] * ("Helo" in greeting.read_text())
    greeting.write_text("A reviewer's edit goes nowhere.")
    return {"outcome": "changes_requested" if findings else "approved", "findings": findings}


def try_it():
    write(work["input"])
    Path(f"{work['input'].split()[1]}.txt").touch()
    return {"summary": work["input"]}


def judge():
    return {"score": 9 if "clearest" in greeting.read_text() else 4}


steps = {"work": implement, "implement": implement, "review": review, "try": try_it, "judge": judge}
print(json.dumps(steps[work["node"]]()))
