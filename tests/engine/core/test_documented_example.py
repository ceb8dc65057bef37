import re
from pathlib import Path

from tests.support.memory import result
from turnout.definition.loader import load

PAGE = Path(__file__).parents[3] / "docs" / "workflows.md"


def test_the_example_in_the_reference_loops_until_its_review_approves(memory):
    memory.publish(**load(re.search(r"```yaml\n(.*?)```", PAGE.read_text(), re.DOTALL)[1]).data)
    run = memory.start({"topic": "silt", "sources": ["a survey"]}, "memo")
    for output in ("good", "first draft", {"outcome": "changes_requested", "notes": "Shorter."}):
        memory.do(result(memory.claim(), output))
    held = memory.claim()
    assert memory.input(held) == {"grades": ["good"], "notes": "Shorter."}
    memory.do(result(held, "second draft"))
    memory.do(result(memory.claim(), {"outcome": "approved"}))
    assert memory.output(run) == "second draft"
