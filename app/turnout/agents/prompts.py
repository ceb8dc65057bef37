"""Builds the prompts that give a step to a model."""

import json
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from turnout.definition.contracts.outline import wants_only_text
from turnout.values import Json
from turnout.wire import Conversation, EarlierStep, Message, Work


def sections(parts: Iterable[tuple[str, str | None]]) -> str:
    return "\n\n".join(f"# {title}\n\n{text.strip()}" for title, text in parts if text and text.strip())


def history(conversation: Conversation, *, after: str | None = None) -> str:
    """Describe the earlier steps that a program has not seen: all of them, or those `after` a step's id."""
    steps, cut = conversation.earlier, conversation.truncated
    if after is not None:
        ids = [step.step_id for step in steps]
        steps, cut = steps[ids.index(after) + 1 :] if after in ids else steps if cut else [], False
    told = [*(["Older steps are left out."] if cut else []), *map(_earlier, steps)]
    return sections([("Earlier steps of this conversation, which you have not seen", "\n\n".join(told))])


def task(work: Work, *, instructions: bool, contract: bool, outbox: Path, diff: Path | None) -> str:
    """Describe the step, leaving out its `instructions` or `contract` if the program gets them otherwise."""
    return sections(
        [
            ("Instructions", work.context.instructions if instructions else None),
            ("Task", work.prompt),
            ("Input", None if work.input is None else _fenced(work.input)),
            ("Where you work", "\n".join(_surroundings(work, outbox, diff))),
            ("Your answer", _answer(work.output_schema) if contract else None),
        ]
    )


def last_attempt(work: Work, log: str | None) -> str:
    if work.last_error is None and log is None:
        return ""
    lines = ["This step has been tried before. Check what is already done, and finish it."]
    lines += [f"That attempt ended with: {work.last_error}"] if work.last_error else []
    lines += [f"The end of its log:\n{log}"] if log else []
    return sections([("An earlier attempt", "\n\n".join(lines))])


def news(messages: Sequence[Message], correction: str | None) -> str:
    told = [(f"A message from {message.sender}", message.text) for message in messages]
    if correction:
        told.append(("Your answer was refused", f"{correction}\n\nGive the whole answer again, corrected."))
    elif messages:
        told.append(("Next", "Take that into account, and then give your whole answer."))
    return sections(told)


def _earlier(step: EarlierStep) -> str:
    ending = f"It failed: {step.error.message}" if step.error else f"Result: {step.result}"
    return f"## {step.node}\n\nTask: {step.prompt}\nInput: {step.input}\n{ending}"


def _surroundings(work: Work, outbox: Path, diff: Path | None) -> Iterator[str]:
    yield "Nobody is there to answer questions or to grant permissions."
    if (checkout := work.workspace) and checkout.mode:
        yield f"The working folder is a git checkout of {checkout.commit}. Work began at {checkout.base}."
        if diff:
            yield f"The changes between those commits are also in the file {diff}, if you cannot run git."
        if checkout.mode == "read":
            yield "Changes that you make to it are thrown away."
        else:
            yield "What you leave in it is committed for you when you have answered."
        globs = checkout.write_scope or []
        if wanted := [glob for glob in globs if not glob.startswith("!")]:
            yield f"The step fails if you change a path outside these: {json.dumps(wanted)}"
        if barred := [glob[1:] for glob in globs if glob.startswith("!")]:
            yield f"The step fails if you change a path within these: {json.dumps(barred)}"
    yield f"Any files that you write to {outbox} are attached to this step."


def _answer(contract: Json) -> str | None:
    if not contract:
        return None
    if wants_only_text(contract):
        return f"Your last message is the result, as plain text that fits:\n\n{_fenced(contract)}"
    return (
        "Your last message is the result. It must be one JSON value, with no other text, "
        f"that fits this JSON Schema:\n\n{_fenced(contract)}"
    )


def _fenced(value: Json) -> str:
    return f"```json\n{json.dumps(value, ensure_ascii=False)}\n```"
