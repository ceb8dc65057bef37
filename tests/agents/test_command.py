import pytest

from turnout import WorkFailed
from turnout.agents.command import read_output

TEXT = {"type": "string"}


@pytest.mark.parametrize(
    ("stdout", "contract", "output"),
    [
        (b'{"n": 9007199254740993}\n', {}, {"n": 2**53 + 1}),
        (b"42\n", {}, 42),
        (b"42\n", TEXT, "42"),
        (b"true\n", {"enum": ["true", "false"]}, "true"),
        (b"42\n", {"const": "42"}, "42"),
        (b'"quoted"\n', TEXT, "quoted"),
        (b"null", {"type": ["string", "null"]}, None),
        (b"  Two\nlines.\r\n", {}, "  Two\nlines."),
        ("\ufeffcafé".encode(), TEXT, "café"),
    ],
)
def test_stdout_is_json_or_text_as_the_contract_allows(stdout, contract, output):
    assert read_output(stdout, contract) == output


@pytest.mark.parametrize(
    ("stdout", "contract", "reason"),
    [
        (b"Sure! {}", {"type": "object"}, "line 1, column 1"),
        (b"Sure!", {"required": ["score"]}, "not one JSON value"),
        (b"Sure!", {"prefixItems": [TEXT]}, "not one JSON value"),
        (b"NaN", {"type": "number"}, "NaN"),
        (b"caf\xe9", TEXT, "not UTF-8"),
    ],
)
def test_other_stdout_fails_the_attempt(stdout, contract, reason):
    with pytest.raises(WorkFailed, match=reason):
        read_output(stdout, contract)
