import json

import pytest

from turnout.cli.display.terminal import print_json, safe, width


@pytest.mark.parametrize("text", ["é\x9b\u202e", "file\udcff"])
def test_json_is_indented_and_escaped_whatever_its_strings_hold(text, capsys):
    data = {"empty": [{}, []], "numbers": [2**90, 1e22, -0.0], text: text}
    print_json(data)
    assert capsys.readouterr().out == safe(json.dumps(data, indent=2, ensure_ascii=False)) + "\n"


def test_a_width_counts_columns_and_not_styles():
    assert [width(text) for text in ("abc", "\x1b[31mabc\x1b[0m", "列車")] == [3, 3, 4]
