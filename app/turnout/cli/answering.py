"""`turnout work answer`"""

import sys

import click

from turnout import values
from turnout.cli import forms, options
from turnout.cli.connection import connect
from turnout.cli.reports import checkout_facts, print_result
from turnout.cli.terminal import moment, note, one_line, print_facts
from turnout.cli.turns import Turn, turn_of
from turnout.client import Client
from turnout.errors import Conflict, Invalid
from turnout.values import Json
from turnout.wire import Receipt, Work


@click.command()
@click.argument("work_id", metavar="ID")
@click.option("--output", "given", metavar="JSON|@FILE|-", help="The answer, in place of the questions.")
@click.option("--commit", metavar="SHA", help="Answer only if the step is at this commit.")
@click.option("--input-digest", metavar="DIGEST", help="Answer only if the step's input has this digest.")
@options.as_json
def answer(
    work_id: str, given: str | None, commit: str | None, input_digest: str | None, as_json: bool
) -> None:
    """Answer human work, as the token's owner.

    In a terminal, this asks for each field of the form, and binds the answer to the commit and the input
    that it showed. Elsewhere it reads the answer as JSON from stdin.
    """
    asks = given is None and sys.stdin.isatty()
    output = None if asks else options.read_value(given or "-", "--output")
    with connect() as server:
        client = server.client
        if asks:
            receipt = _interview(client, work_id, commit, input_digest)
        else:
            receipt = client.answer(work_id, output, commit=commit, input_digest=input_digest)
        print_result(receipt, f"Answered. Run {receipt.run_id}: {receipt.run_status}", as_json)
        if receipt.run_status != "running":
            return
        waiting = client.get_run(receipt.run_id).waiting_on
        if waiting and waiting.work_id == work_id:
            note(waiting.message)
        else:
            server.mention_if_unattended(receipt.run_id)


def _interview(client: Client, work_id: str, commit: str | None, input_digest: str | None) -> Receipt:
    work = client.get_work(work_id)
    if work.kind != "human":
        raise Conflict("not_human", f"This is {work.kind} work, which is claimed and not answered.")
    turn = turn_of(work)
    _introduce(work, turn)
    if commit is None and work.workspace:
        commit = work.workspace.commit
    if input_digest is None:
        input_digest = work.input_digest
    output: dict[str, Json] = {}
    while True:
        output = (turn.fill_in if turn else forms.fill_in)(work.output_schema, output)
        if not output:
            click.confirm("Mark it as done?", abort=True, err=True)
        try:
            return client.answer(work_id, output, commit=commit, input_digest=input_digest)
        except Invalid as error:
            if error.code == "invalid_request":
                raise  # It is an option that is wrong, and no answer would mend that.
            note(f"\n{error}\nCorrect it below, or press Ctrl-C and give the whole answer with --output.\n")


def _introduce(work: Work, turn: Turn | None) -> None:
    input = turn.task if turn else work.input
    facts = {
        "Step": f"{work.workflow}/{work.label or work.node}",
        "Approvals": f"{work.attempt} of {work.max_attempts} so far" if work.max_attempts > 1 else None,
        "Deadline": moment(work.deadline) if work.deadline else None,
        **checkout_facts(work.workspace),
        "Input": None if input is None else one_line(values.dumps(input), 2000),
    }
    print_facts(facts, err=True)
    note(f"\n{(work.prompt or '').strip()}\n")
    if turn:
        turn.print_messages()
