"""Prints the results of commands: lists, runs, messages, workflows, drafts and checkouts."""

import shlex
import sys
from collections.abc import Iterable, Sequence, Sized

import click

from turnout import wire
from turnout.cli.display.terminal import dim, elapsed, moment, note, one_line, print_json, print_table, safe

_DIFF_COLOURS = {"+": "green", "-": "red", "@": "cyan"}


def print_result(record: object, sentence: str, as_json: bool) -> None:
    """Print what a command has done: the record as JSON, or else the sentence."""
    if as_json:
        print_json(record)
    else:
        click.echo(safe(sentence))


def print_list(
    found: Sequence[object],
    headings: Sequence[str],
    rows: Iterable[Sequence[object]],
    empty: str,
    as_json: bool,
    limit: int | None = None,
) -> None:
    """Print records as JSON, or else their `rows` as a table. `empty` is said if there are none."""
    if as_json:
        print_json(found)
    else:
        print_table(headings, rows, empty=empty)
        mention_limit(found, limit)


def mention_limit(found: Sized, limit: int | None) -> None:
    if len(found) == limit:
        note(f"These are the first {limit}. Raise --limit to see any others.")


def print_runs(runs: Sequence[wire.Run], as_json: bool = False, limit: int | None = None) -> None:
    headings = ["ID", "WORKFLOW", "STATUS", "STARTED", "TIME", "AT"]
    print_list(runs, headings, map(_run_row, runs), "No runs found.", as_json, limit)


def _run_row(run: wire.Run) -> list[object]:
    workflow, place = f"{run.workflow}@{run.version}", run.error or run.waiting_on
    time = elapsed(run.created_at, run.ended_at)
    return [run.id, workflow, run.status, moment(run.created_at), time, place and place.node]


def print_text(text: str) -> None:
    """Print text unchanged to a file or a pipe, so that it can be sent back, but escaped on a terminal."""
    click.echo(safe(text.rstrip("\r\n")) + "\n" if sys.stdout.isatty() else text.encode(), nl=False)


def print_diff(diff: wire.Diff) -> None:
    if not diff.text:
        note(f"{diff.before} and {diff.after} are the same.")
    for line in safe(diff.text).splitlines():
        click.secho(line, fg=_DIFF_COLOURS.get(line[:1]))


def print_published(published: list[wire.Published], as_json: bool, verb: str = "published") -> None:
    if as_json:
        print_json(published)
        return
    for each in published:
        click.echo(safe(f"{each.name}@{each.version} {verb if each.created else 'unchanged'}"))
        mention_kept_draft(each)


def mention_kept_draft(published: wire.Published) -> None:
    if published.draft_kept:
        name = published.name
        note(f"{name} has an unpublished draft, which is kept. See it with `turnout workflows diff {name}`.")


def checkout_facts(checkout: wire.Checkout | None) -> dict[str, str | None]:
    if checkout is None:
        return {}
    diff = shlex.join(["git", "diff", checkout.base[:12], checkout.commit[:12]])
    return {
        "Repository": checkout.repo + (f" (to {checkout.mode})" if checkout.mode else ""),
        "Branch": checkout.branch,
        "Commit": checkout.commit,
        "Changes": None if checkout.commit == checkout.base else diff,
        "May change": ", ".join(checkout.write_scope or ()),
    }


def print_draft_state(draft: wire.Draft, as_json: bool) -> None:
    if as_json:
        print_json(draft)
        return
    click.echo(safe(draft_state(draft)))
    for problem in draft.problems:
        note(str(problem))


def draft_state(draft: wire.Draft) -> str:
    count = len(draft.problems)
    facts = [
        f"revision {draft.revision}",
        f"last edited by {draft.edited_by}" if draft.unpublished else "no unpublished changes",
        f"begun before version {draft.version} was published" if draft.based_on != draft.version else "",
        f"{count} problem{'' if count == 1 else 's'}" if count else "",
    ]
    return f"Draft of {draft.name}: {', '.join(filter(None, facts))}."


def message_text(
    number: int, sender: str, room: str | None, mentions: tuple[str, ...], text: str, aside: str
) -> str:
    """Format a message. Its text is indented, so that none of it can pass for another message's heading."""
    who = " ".join([sender, *([f"#{room}"] if room else []), *(f"@{name}" for name in mentions)])
    heading = f"{number}. {click.style(one_line(who, 1000), bold=True)}  {dim(aside)}".rstrip()
    return "\n    ".join([heading, *safe(text.rstrip()).split("\n")])
