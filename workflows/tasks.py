"""The tasks of word-count.yaml. Each annotation is a contract, checked whenever a node calls the task."""

import glob
import re
from collections import Counter
from pathlib import Path

from pydantic import BaseModel, PositiveInt

from turnout import TaskContext, task

WORD = re.compile(r"[^\W\d_]+(?:'[^\W\d_]+)*")


class Count(BaseModel):
    file: Path
    words: dict[str, int]


class Counts(BaseModel):
    counts: list[Count]
    top: PositiveInt


class Ranking(BaseModel):
    files: int
    words: int
    most_common: dict[str, int]


@task
def find_files(pattern: str) -> list[Path]:
    # Path.glob refuses an absolute pattern.
    matches = map(Path, glob.glob(pattern, recursive=True))  # noqa: PTH207
    return sorted(path for path in matches if path.is_file())


@task
def count_words(file: Path, ctx: TaskContext) -> Count:
    """A plain function runs on a thread, so it may block."""
    words = Counter(WORD.findall(file.read_text(encoding="utf-8", errors="replace").lower()))
    ctx.log(f"{file}: {words.total()} words")
    return Count(file=file, words=words)


@task
async def rank_words(input: Counts) -> Ranking:
    """An async function runs on the worker's event loop."""
    words: Counter[str] = Counter()
    for count in input.counts:
        words.update(count.words)
    return Ranking(
        files=len(input.counts), words=words.total(), most_common=dict(words.most_common(input.top))
    )
