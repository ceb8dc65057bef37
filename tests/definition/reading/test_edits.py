import pytest

from turnout.definition.loader import read_data
from turnout.definition.reading.edits import text_of, with_fields
from turnout.errors import Invalid


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("# 港 é 🚂\nname: old  # why\nnodes: {}\n", "# 港 é 🚂\nname: new  # why\nnodes: {}\n"),
        ("nodes:\n  a: {name: old}\nname: 'old'", "nodes:\n  a: {name: old}\nname: new"),
        ("name: >\n  old\n\n# next\nnodes: {}\n", "name: new\n\n# next\nnodes: {}\n"),
        ("name:\nnodes: {}\n", "name: new\nnodes: {}\n"),
        ("# top\r\nnodes: {}\r\n", "# top\r\nname: new\r\nnodes: {}\r\n"),
        ("{nodes: {}} # flow\n", "{name: new, nodes: {}} # flow\n"),
        ('{"nodes": {}}', '{\n  "name": "new",\n  "nodes": {}\n}\n'),
        ("", "name: new\n"),
        ("# only a thought", "# only a thought\nname: new\n"),
    ],
)
def test_setting_a_field_keeps_the_rest_of_the_text(before, after):
    assert with_fields(before, name="new") == after


@pytest.mark.parametrize("value", ["123", "true", "a: b", "# no", "two\nlines", "x\nlimits: 1", "\x85", ""])
def test_a_value_stays_text_whatever_it_holds(value):
    edited = with_fields("name: a # kept\nnodes: {}\n", description=value)
    assert read_data(edited) == {"name": "a", "description": value, "nodes": {}}
    assert edited.startswith("name: a # kept\n")


@pytest.mark.parametrize("text", ["name: [unclosed", "- a list", "name: &n old\ntitle: *n\n"])
def test_text_that_cannot_be_edited_safely_stays(text):
    assert with_fields(text, name="new") == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_saved_file_gives_the_same_text_in_each_encoding(encoding):
    assert text_of("name: é\n".encode(encoding)) == "name: é\n"


@pytest.mark.parametrize("content", ["a\n\0", "\ud800", b"name: \xe9 x"])
def test_text_that_cannot_be_stored_is_refused(content):
    with pytest.raises(Invalid, match=r"Line 2 has a NUL|not UTF-8"):
        text_of(content)
