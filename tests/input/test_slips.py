"""Ordinary slips that random damage comes upon too seldom for the short run to hold them."""

import pytest

from turnout.agents.profiles import read_profiles
from turnout.definition.contracts import Contract
from turnout.definition.loader import load_data
from turnout.errors import Invalid
from turnout.settings import Settings


def cell(code):
    return load_data({"name": "a", "nodes": {"a": {"kind": "cell", "code": code}}}).definition.nodes["a"]


@pytest.mark.parametrize("code", ["""return f'{{"a": {input}}}'""", "return '{%s}' % input", "return '{{'"])
def test_braces_in_a_cell_s_python_are_no_template(code):
    assert cell(code).code == code


def test_a_cell_that_is_one_broken_expression_is_refused():
    with pytest.raises(Invalid, match="syntax error"):
        cell("{{ input. }}")


def test_a_tilde_that_names_nobody_is_part_of_the_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TURNOUT_DATA_DIR", "~no-such-account")
    (folder := Settings.from_environment().data_dir).mkdir()
    (folder / "profiles.yaml").write_text("profiles: {a: {provider: codex, program: ~no-such-account/a}}")
    assert read_profiles(None).profiles["a"].executable == str(tmp_path / "~no-such-account/a")


def test_a_key_that_looks_like_pydantic_s_own_mark_is_only_unknown(tmp_path):
    (path := tmp_path / "profiles.yaml").write_text("'[key]': 1")
    with pytest.raises(Invalid, match="is not a key here"):
        read_profiles(path)


def test_a_value_that_is_too_long_or_too_short_is_told_the_bound():
    problems = Contract({"maxItems": 1, "items": {"minLength": 2}}).problems(["a", "ab"])
    assert [problem.message for problem in problems] == [
        "a list is too long (items: at most 1)",
        '"a" is too short (characters: at least 2)',
    ]
