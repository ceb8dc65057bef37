"""Every workflow in workflows/, run in full on a real server and worker."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import invariants
from tests.support.postgres import new_database
from tests.support.processes import cluster_on
from turnout import RunFailed

EXAMPLES = Path(__file__).parent.parent / "workflows"


@pytest.fixture(scope="module")
def shared(postgres, migrated_template, tmp_path_factory):
    with (
        new_database(postgres, migrated_template) as database,
        cluster_on(database, tmp_path_factory.mktemp("examples")) as cluster,
    ):
        cluster.serve("--import", EXAMPLES / "tasks.py", worker=True)
        yield cluster


@pytest.fixture
def client(shared):
    yield shared.client()
    invariants.check(shared.database)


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
    files = {path.name for path in EXAMPLES.iterdir() if path.is_file()} - {"tasks.py"}
    tests = [name for name in globals() if name.startswith("test_")]
    prefixes = {file: f"test_{Path(file).stem.replace('-', '_')}_" for file in files}
    assert [file for file in files if not any(test.startswith(prefixes[file]) for test in tests)] == []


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
