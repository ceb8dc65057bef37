"""Every workflow in workflows/, run in full on a real server and worker."""

import json
import os
import re
import runpy
import subprocess
import sys
import threading
from http.server import ThreadingHTTPServer
from pathlib import Path

import psycopg
import pytest

from tests.support import invariants
from tests.support.postgres import new_database
from tests.support.processes import cluster_on
from tests.support.service import Clock
from tests.support.waiting import wait_until
from turnout import RunFailed
from turnout.files import data_files

EXAMPLES = Path(__file__).parent.parent / "workflows"
STAND_IN = runpy.run_path(str(EXAMPLES / "stand_in.py"))


@pytest.fixture(scope="module")
def shared(postgres, migrated_template, tmp_path_factory):
    with (
        new_database(postgres, migrated_template) as database,
        cluster_on(database, tmp_path_factory.mktemp("examples")) as cluster,
    ):
        cluster.env |= {f"TURNOUT_SECRET_{name}_KEY": STAND_IN["API_KEY"] for name in ("BILLING", "CONTACTS")}
        cluster.serve("--import", EXAMPLES / "tasks.py", worker=True)
        yield cluster


@pytest.fixture
def client(shared):
    yield shared.client()
    invariants.check(shared.database)


@pytest.fixture(scope="module")
def clock(shared):
    with psycopg.connect(shared.database, autocommit=True, options="-c search_path=turnout") as connection:
        yield Clock(connection)


@pytest.fixture(scope="module")
def stand_in(shared):
    """Publishes the examples that call it, with its port in place of the usual one."""
    with ThreadingHTTPServer(("127.0.0.1", 0), STAND_IN["StandIn"]) as server:
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        try:
            for name in ("support-triage", "nightly-enrichment"):
                text = (EXAMPLES / f"{name}.yaml").read_text()
                shared.client().publish(text.replace(f":{STAND_IN['PORT']}/", f":{server.server_port}/"))
            yield
        finally:
            server.shutdown()


def start(client, name, input):
    client.publish((EXAMPLES / f"{name}.yaml").read_bytes())
    return client.start(name, input).id


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")


def claim(client, run, count=1):
    claims = client.claim(run=run, fresh_context=True, limit=count, wait=30)
    assert len(claims) == count
    return claims


def answer(client, run, node, output):
    [work] = claim(client, run)
    assert work.node == node
    client.submit(work.id, work.token, output)
    return work


def audit(client, folder):
    return client.result(start(client, "audit", {"folder": str(folder)}), timeout=60)


def test_every_example_has_a_test():
    files = {path.name for path in data_files(EXAMPLES)}
    sources = "".join(path.read_text() for path in Path(__file__).parent.glob("test_*examples.py"))
    tests = re.findall(r"^def (test_\w+)", sources, re.MULTILINE)
    names = {file: Path(file).stem.replace("-", "_") for file in files}
    assert [
        file for file in files if not any(re.search(f"(^test|_and)_{names[file]}_", test) for test in tests)
    ] == []


def test_audit_reports_what_is_wrong_and_skips_what_is_not_the_projects(client, tmp_path):
    conflict = "one\n" + "<" * 7 + " HEAD\n"
    write(
        tmp_path,
        {
            "json.py": "raise SystemExit('imported')\n# TODO: tidy\n    breakpoint()\n",
            "web/app.js": conflict,
            "deploy.pem": "-----BEGIN RSA PRIVATE KEY-----\n",
            ".gitignore": "generated/\n",
            "generated/a.py": conflict,
            ".hidden/a.py": conflict,
            "web/node_modules/a.js": conflict,
        },
    )
    subprocess.run(["git", "init", "--quiet"], cwd=tmp_path, check=True)
    assert audit(client, tmp_path) == {
        "verdict": "3 to fix",
        "findings": ["deploy.pem:1: private key", "json.py:3: breakpoint", "web/app.js:2: merge conflict"],
        "source": {
            "folder": str(tmp_path),
            "files": 3,
            "lines": 6,
            "lines_by_type": {".py": 3, ".js": 2, ".pem": 1},
            "longest": {"json.py": 3, "web/app.js": 2, "deploy.pem": 1},
            "todos": 1,
        },
    }


def test_audit_reads_files_with_any_name_and_only_files(client, tmp_path):
    names = ["-rf .py", "a\nb.py", "{{ 1 }}%41$(x)'\".py", "né/🚂.py"]
    if sys.platform == "linux":
        names.append(os.fsdecode(b"latin-\xe9.py"))
    write(tmp_path, {**dict.fromkeys(names, "\0\n"), "empty.py": "", "venv/a.py": "1", ".a.py": "1"})
    os.mkfifo(tmp_path / "pipe.py")
    (tmp_path / "dangling.py").symlink_to("nowhere")
    (tmp_path / "loop").symlink_to(".")
    report = audit(client, tmp_path)
    assert report["verdict"].startswith("No merge conflicts")
    assert (report["source"]["files"], report["source"]["lines"]) == (len(names) + 1, len(names))


def test_audit_says_when_it_has_seen_only_part_of_a_folder(client, tmp_path):
    write(tmp_path, {f"{number}.py": "" for number in range(2_001)})
    source = audit(client, tmp_path)["source"]
    assert source["files"] == 2_000
    assert "only its first files" in source["note"]


def test_audit_needs_no_input_and_no_files(client, shared):
    assert client.result(start(client, "audit", None), timeout=60) == {
        "verdict": "No source files found",
        "source": {"folder": str(shared.folder), "files": 0},
    }


def test_audit_names_a_folder_that_is_missing(client, tmp_path):
    with pytest.raises(RunFailed, match=r"Cannot audit .*nowhere: No such file"):
        audit(client, tmp_path / "nowhere")


def test_review_sends_the_notes_back_to_the_writer_until_it_approves(client):
    run = start(client, "review", {"brief": "A release note"})
    first = answer(client, run, "write", {"text": "It is out."})
    review = answer(client, run, "review", {"outcome": "changes_requested", "notes": ["Say what is new."]})
    second = answer(client, run, "write", {"text": "It is out, with maps."})
    answer(client, run, "review", {"outcome": "approved", "notes": []})

    assert "A release note" in first.prompt
    assert "last_draft" not in first.prompt
    assert (review.input["text"], review.context.fresh) == ("It is out.", True)
    assert "- Say what is new." in second.prompt
    assert second.input["last_draft"] == "It is out."
    assert client.result(run) == {"text": "It is out, with maps.", "approved": True, "drafts": 2, "notes": []}


def test_review_keeps_the_last_draft_if_none_is_approved(client):
    run = start(client, "review", {"brief": "A release note"})
    for draft in "abc":
        answer(client, run, "write", {"text": draft})
        answer(client, run, "review", {"outcome": "changes_requested", "notes": [f"Not {draft}."]})
    assert client.result(run) == {"text": "c", "approved": False, "drafts": 3, "notes": ["Not c."]}


def plan_research(client, questions):
    client.publish((EXAMPLES / "review.yaml").read_bytes())
    run = start(client, "research", {"topic": "Silt"})
    answer(client, run, "plan", {"questions": questions})
    return run, {work.input: work for work in claim(client, run, len(questions))}


def test_research_fans_out_and_writes_up_the_answers_that_it_gets(client):
    run, work = plan_research(client, ["Why?", "Where?", "When?"])
    for question in ("When?", "Why?"):
        assert f'"Silt", answer this question: {question}' in work[question].prompt
        client.submit(work[question].id, work[question].token, {"answer": question.lower(), "sources": ["s"]})
    client.fail(work["Where?"].id, work["Where?"].token, "Nothing is published.", retryable=False)
    writing = answer(client, run, "write", {"text": "Tides."})
    answer(client, run, "review", {"outcome": "approved", "notes": []})

    findings = [{"question": each, "answer": each.lower(), "sources": ["s"]} for each in ("Why?", "When?")]
    material = {"findings": findings, "unanswered": ["Where?"]}
    assert writing.input["material"] == material
    assert client.result(run) == {"memo": "Tides.", "approved": True, **material}


def test_research_fails_if_no_question_is_answered(client):
    run, work = plan_research(client, ["Why?"])
    client.fail(work["Why?"].id, work["Why?"].token, "Nothing is published.", retryable=False)
    with pytest.raises(RunFailed, match='No question about "Silt"'):
        client.result(run)


def test_word_count_ranks_the_words_by_the_command_in_its_header(cluster):
    write(cluster.folder, {"a.md": "The tide, the SILT.", "docs/b.md": "the silt's silt 42", "c.txt": "tide"})
    (cluster.folder / "workflows").symlink_to(EXAMPLES)
    header = (EXAMPLES / "word-count.yaml").read_text().splitlines()
    [command] = [line.lstrip("# ") for line in header if "turnout run" in line]
    ran = subprocess.run(
        ["bash", "-c", f'"$0" -m {command}', sys.executable],
        cwd=cluster.folder,
        env=cluster.env,
        capture_output=True,
        text=True,
    )
    assert ran.returncode == 0, ran.stderr
    most_common = {"the": 3, "silt": 2, "tide": 1, "silt's": 1}
    assert json.loads(ran.stdout) == {"files": 2, "words": 7, "most_common": most_common}


def ask_for_a_refund(client):
    run = client.start("support-triage", {"order": "A-17", "text": "I was charged twice."}).id
    answer(client, run, "classify", {"outcome": "refund", "amount": 40, "reply": "Sorry."})
    return run


def decide(shared, run, person, queue, outcome):
    admin = shared.client()
    own = shared.client(admin.create_token(person, ["approver"], queues=[queue]).token)
    # The limited token may not read the run until that has work in its queue.
    wait_until(lambda: list(admin.work(run=run, kind="human", queue=queue)))
    [work] = own.work(run=run, kind="human")
    assert "40 on order A-17" in work.prompt
    own.answer(work.id, {"outcome": outcome})


def test_support_triage_refunds_after_two_approvals_and_hears_from_the_customer(shared, client, stand_in):
    run = ask_for_a_refund(client)
    for person in ("reviewer-1", "reviewer-2"):
        decide(shared, run, person, "support", "approve")
    client.signal(run, "customer-replied", "Thanks.")
    result = client.result(run, timeout=60)
    [call] = [step.id for step in client.steps(run) if step.node == "refund"]
    refund = {"order": "A-17", "amount": 40, "approved_by": ["reviewer-1", "reviewer-2"], "id": call}
    assert result == {"status": "confirmed", "refund": refund, "customer": "Thanks."}


def test_support_triage_escalates_and_then_stops_waiting_for_the_customer(shared, client, stand_in, clock):
    run = ask_for_a_refund(client)
    decide(shared, run, "reviewer-1", "support", "approve")
    clock.advance(4 * 3600)
    decide(shared, run, "lead-1", "support-leads", "approve")
    wait_until(lambda: client.get_run(run).waiting_on.reason == "signal")
    clock.advance(3 * 86400)
    result = client.result(run, timeout=60)
    assert (result["status"], result["refund"]["approved_by"]) == ("unconfirmed", ["lead-1"])


def test_support_triage_pays_nothing_for_a_question_or_after_one_rejection(shared, client, stand_in):
    run = ask_for_a_refund(client)
    decide(shared, run, "reviewer-1", "support", "reject")
    assert client.result(run)["status"] == "declined"
    run = client.start("support-triage", {"order": "A-17", "text": "Where is it?"}).id
    answer(client, run, "classify", {"outcome": "question", "reply": "On its way."})
    assert client.result(run) == {"status": "answered", "reply": "On its way."}


def test_nightly_enrichment_starts_on_its_schedule_and_collects_the_failures(client, stand_in, clock):
    schedule = client.put_schedule(
        "nightly", "0 2 * * *", workflow="nightly-enrichment", timezone="Europe/Berlin"
    )
    clock.move_to(schedule.next_times[0])
    [run] = wait_until(lambda: list(client.runs(workflow="nightly-enrichment")))
    client.delete_schedule("nightly")
    asked = answer(client, run.id, "summarise", "One is missing.")
    result = client.result(run.id)
    assert "enriched 8 contacts" in asked.prompt
    assert result["enriched"][7] == {"id": 8, "account": "south", "employees": 80}
    [failed] = result["failed"]
    assert (failed["id"], "404" in failed["error"], result["summary"]) == (9, True, "One is missing.")

    north = [child for child in client.runs(parent=run.id) if child.input["account"] == "north"]
    calls = [attempt for child in north for step in client.steps(child.id) for attempt in step.attempts]
    assert max(sum(one.started_at <= at.started_at < one.ended_at for one in calls) for at in calls) <= 2


def test_announcement_redoes_the_text_and_its_headline_and_then_takes_a_vote(client):
    run = start(client, "announcement", {"subject": "Maps"})
    answer(client, run, "facts", ["Maps exist."])
    for text, accurate in [("Maps fly.", False), ("Maps exist.", True)]:
        writing = answer(client, run, "text", text)
        work = {one.node: one for one in claim(client, run, 2)}
        for node, output in [
            ("headline", text.upper()),
            ("check", {"accurate": accurate, "notes": "No wings."}),
        ]:
            client.submit(work[node].id, work[node].token, output)
    assert "sent back: No wings." in writing.prompt
    for vote in ("clear", "unclear", "clear"):
        answer(client, run, "vote", {"outcome": vote})
    assert client.result(run) == {"headline": "MAPS EXIST.", "text": "Maps exist."}


def test_knockout_plays_rounds_until_one_is_left_and_then_asks(client):
    run = start(client, "knockout", {"goal": "A name for a ferry", "candidates": ["Tern", "Ebb", "Pilot"]})
    pairs = [answer(client, run, "agent", verdict).input for verdict in ("second", "first")]
    assert pairs == [{"first": "Tern", "second": "Ebb"}, {"first": "Ebb", "second": "Pilot"}]
    [work] = wait_until(lambda: list(client.work(run=run, kind="human")))
    client.answer(work.id, {"outcome": "accept"})
    assert client.result(run) == {"winner": "Ebb", "rounds": 2, "accepted": True}


def test_ratchet_keeps_the_lowest_of_runs_that_overlap(client):
    runs = [start(client, "ratchet", {"metric": "warnings", "value": value}) for value in (3, 7)]
    assert client.result(runs[0], timeout=60)["best"] == 3
    client.wait(runs[1])
    with pytest.raises(RunFailed, match=r"from 3 up to 3\.5"):
        client.result(start(client, "ratchet", {"metric": "warnings", "value": 3.5}), timeout=60)


def test_agent_notes_shows_what_was_learned_and_loses_nothing_that_was_added_meanwhile(client):
    client.set_memory("notes", "billing", ["Old."])
    run = start(client, "agent-notes", {"subject": "billing", "task": "Explain May."})
    [work] = claim(client, run)
    assert work.input["notes"] == ["Old."]
    client.set_memory("notes", "billing", ["Old.", "Meanwhile."])
    client.submit(work.id, work.token, {"answer": "A refund.", "learned": ["New.", "Old."]})
    assert client.result(run, timeout=60) == "A refund."
    assert client.get_memory("notes", "billing").value == ["Old.", "Meanwhile.", "New."]


def test_converge_repairs_a_draft_and_asks_again_only_the_reviewer_whose_evidence_changed(client):
    run = start(client, "converge", {"topic": "Silt", "terms": ["dredging"], "words": 4})
    answer(client, run, "generate", {"title": "Harbour silt", "text": "Harbours fill up with silt."})
    repair = answer(client, run, "repair", {"title": "Harbour silt", "text": "Dredging is iterated."})
    assert repair.input["findings"] == ["It lacks the term dredging.", "It is too long."]
    for work in claim(client, run, 2):
        outcome = "approved" if work.node == "title" else "changes_requested"
        client.submit(work.id, work.token, {"outcome": outcome, "finding": f"On the {work.node}."})
    draft = {"title": "Harbour silt", "text": "Dredging never ends."}
    assert "On the text." in answer(client, run, "repair", draft).input["findings"]
    answer(client, run, "text", {"outcome": "approved", "finding": "None."})
    assert client.result(run, timeout=60) == {"converged": True, "draft": draft}


def test_converge_stops_when_its_repairs_go_back_and_forth(client):
    run = start(client, "converge", {"topic": "Silt", "terms": ["dredging"], "words": 80})
    first, second = ({"title": "Silt", "text": text} for text in ("Harbours fill.", "Harbours fill up."))
    for node, draft in [("generate", first), ("repair", second), ("repair", first), ("repair", second)]:
        answer(client, run, node, draft)
    findings = ["It lacks the term dredging."]
    assert client.result(run, timeout=60) == {"converged": False, "draft": second, "findings": findings}


def test_newsroom_passes_a_story_from_the_desk_to_the_editor_who_sees_only_the_office(client):
    def post(room, text, mention):
        return {"posts": [{"room": room, "text": text, "mentions": [mention]}]}

    run = start(client, "newsroom", {"story": "Silt"})
    answer(client, run, "reporter", {"result": "Draft.", **post("desk", "Draft.", "checker")})
    answer(client, run, "checker", post("desk", "Name the harbour.", "reporter"))
    again = answer(client, run, "reporter", {"result": "Final.", **post("office", "Final.", "editor")})
    assert (again.input["last_result"], again.input["woken_by"][0]["text"]) == ("Draft.", "Name the harbour.")
    [editor] = wait_until(lambda: list(client.work(run=run, kind="human")))
    assert list(editor.input["rooms"]) == ["office"]
    client.answer(editor.id, {})
    assert client.result(run, timeout=60) == "Final."
    assert [one.room for one in client.messages(run)] == ["desk", "desk", "office"]
