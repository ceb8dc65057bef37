"""Read YAML 1.2 or JSON text into plain JSON data.

PyYAML only parses. What a scalar means is decided here, by YAML 1.2's core schema,
so `no` and `2024-01-01` stay text.
"""

import json
import math
import re
from functools import cached_property

import yaml

from turnout import limits, values
from turnout.definition.reading.documents import MERGE, QUOTE_IT, Document, Fault, Unreadable
from turnout.definition.reading.yaml_parsers import with_parser
from turnout.definition.wording import json_path, show
from turnout.errors import Invalid, Problem, TurnoutError
from turnout.values import Json

_WORDS = {
    **dict.fromkeys(("", "~", "null", "Null", "NULL")),
    **dict.fromkeys(("true", "True", "TRUE"), True),
    **dict.fromkeys(("false", "False", "FALSE"), False),
}
_NUMBER = re.compile(
    r"(?P<whole>[-+]?[0-9]+)|(?P<based>0o[0-7]+|0x[0-9a-fA-F]+)"
    r"|(?P<real>[-+]?(?:\.[0-9]+|[0-9]+(?:\.[0-9]*)?)(?:[eE][-+]?[0-9]+)?)"
    r"|[-+]?\.(?:inf|Inf|INF)|\.(?:nan|NaN|NAN)"
)
_JSON_TOKEN = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|[\[\]{}\n]|[^\s,:\[\]{}"]+')
_TAG_PREFIX = "tag:yaml.org,2002:"
# YAML's own tags, and the JSON that each stands for. Any other would be dropped, and its meaning with it.
_TAGS: dict[str, tuple[type, ...]] = {
    **dict.fromkeys(("!!str", "!!binary", "!!timestamp"), (str,)),
    **dict.fromkeys(("!!seq", "!!omap", "!!pairs"), (list,)),
    **dict.fromkeys(("!!map", "!!set"), (dict,)),
    "!!int": (int,),
    "!!float": (float, int),
    "!!bool": (bool,),
    "!!null": (type(None),),
    "!!merge": (str,),
}
# PyYAML breaks lines at these three, as YAML 1.1 did. They pass through it as code points kept for such use.
_OLD_BREAKS, _STAND_INS = "\x85\u2028\u2029", "\ufdd0\ufdd1\ufdd2"
_HIDE, _RESTORE = str.maketrans(_OLD_BREAKS, _STAND_INS), str.maketrans(_STAND_INS, _OLD_BREAKS)


def read_data(content: bytes | str, file: str | None = None) -> Json:
    source = Source(content, file)
    if source.faults:
        problems = [source.problem(fault) for fault in source.faults]
        raise Invalid("invalid_document", f"{file or 'The text'} cannot be read as YAML or JSON.", problems)
    return source.data


class Source:
    """A parsed file: its data and its faults. If a fault stopped the parser, `data` is None."""

    def __init__(self, content: bytes | str, file: str | None) -> None:
        self.file = file
        self.data: Json = None
        self.faults: list[Fault] = []
        self._text = ""
        try:
            self._text = _decode(content)
            self._read()
        except Unreadable as error:
            self.data, self.faults = None, [error.fault]

    def problem(self, fault: Fault) -> Problem:
        line = fault.line or (self.document.mark(fault.path).line if self._text else None)
        return Problem(fault.message, json_path(fault.path), self.file, line)

    @cached_property
    def document(self) -> Document:
        """The data with its line numbers. For valid JSON it is built only to report a problem."""
        return _json_document(self._text)

    def _read(self) -> None:
        if self._text.lstrip().startswith("```"):
            raise Unreadable("this starts with a Markdown code fence. Remove the ``` lines around it.", 1)
        named_json = (self.file or "").lower().endswith(".json")
        try:
            self.data = json.loads(self._text, object_pairs_hook=_without_repeats)
            values.submitted(self.data, "the file")
            return
        except json.JSONDecodeError as error:
            if named_json:
                raise _json_error(error) from None
            self.document = _yaml_document(self._text, error)
        except (ValueError, RecursionError, TurnoutError):
            pass  # Reading it again token by token finds the line.
        self.data, self.faults = self.document.data, self.document.faults
        try:
            values.submitted(self.data, "the file")
        except TurnoutError as error:
            raise Unreadable(error.message, 1) from None


def _decode(content: bytes | str) -> str:
    if len(content) > limits.SUBMITTED_VALUE_BYTES:
        raise Unreadable(values.refuse_size("the file", limits.SUBMITTED_VALUE_BYTES).message)
    raw = content.encode(errors="surrogatepass") if isinstance(content, str) else content
    try:
        return raw.decode(json.detect_encoding(raw))
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise Unreadable("this is not UTF-8 text. Save the file as UTF-8.", line) from None


def _without_repeats(pairs: list[tuple[str, Json]]) -> dict[str, Json]:
    if len(members := dict(pairs)) < len(pairs):
        raise ValueError("a key is written twice")
    return members


def _json_error(error: json.JSONDecodeError) -> Unreadable:
    before, rest = error.doc[: error.pos].rstrip(), error.doc[error.pos :].strip()
    if not before and not rest:
        return Unreadable("the file is empty.", 1)
    hint = ""
    if (before.endswith(",") and rest.startswith(("]", "}"))) or rest.startswith(","):
        hint = " JSON has no comma after the last item."
    elif rest.startswith(("//", "/*", "#")):
        hint = " JSON has no comments; YAML does."
    elif rest.startswith("{{") or (before.endswith("{") and rest.startswith("{")):
        hint = f" A{QUOTE_IT[1:]}"
    problem = f"{error.msg.removesuffix(' at')} at column {error.colno}"
    return Unreadable(f"this is not valid JSON: {problem}.{hint}", error.lineno)


def _json_document(text: str) -> Document:
    document, line = Document(), 1
    for match in _JSON_TOKEN.finditer(text):
        token = match[0]
        if token == "\n":
            line += 1
        elif token in ("{", "["):
            document.open({} if token == "{" else [], line)
        elif token in ("}", "]"):
            document.close()
        elif token.startswith('"'):
            string = json.loads(token)
            if (cleaned := string.encode(errors="replace").decode()) != string:
                document.complain("this has half of a surrogate pair, which is not Unicode text.", line)
            document.scalar(cleaned, cleaned, line)
        else:
            as_yaml = {"NaN": ".nan", "Infinity": ".inf", "-Infinity": "-.inf"}.get(token, token)
            document.scalar(_plain(document, as_yaml, token, line), token, line)
    return document


def _yaml_document(text: str, as_json: json.JSONDecodeError) -> Document:
    hides = any(character in text for character in _OLD_BREAKS)

    def read(loader: Json) -> Document:
        document = Document()
        for event in yaml.parse(text.translate(_HIDE) if hides else text, Loader=loader):
            _add_event(document, event, hides)
        return document

    try:
        return with_parser(text, read)
    except yaml.MarkedYAMLError as error:
        raise _json_error(as_json) if re.match(r'\s*\{\s*"', text) else _yaml_error(error, text) from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, text.index(chr(error.character))) + 1
        raise Unreadable(f"the character U+{error.character:04X} is not allowed in YAML.", line) from None


def _add_event(document: Document, event: Json, hides: bool) -> None:
    line = event.start_mark.line + 1
    tag = _tag(event, line)
    if isinstance(event, yaml.ScalarEvent):
        value = written = event.value.translate(_RESTORE) if hides else event.value
        resolves = not event.style if tag is None else str not in _TAGS[tag]
        if resolves and not document.wants_key:
            value = _plain(document, written, written, line)
        elif written == "<<" and document.wants_key and (resolves or tag == "!!merge"):
            value = MERGE
        if tag and not document.wants_key:
            value = _tagged(value, tag, line)
        document.scalar(value, written, line, event.anchor)
    elif isinstance(event, yaml.CollectionStartEvent):
        container: Json = {} if isinstance(event, yaml.MappingStartEvent) else []
        document.open(_tagged(container, tag, line) if tag else container, line, event.anchor)
    elif isinstance(event, yaml.CollectionEndEvent):
        document.close()
    elif isinstance(event, yaml.AliasEvent):
        document.alias(str(event.anchor), line)


def _tag(event: Json, line: int) -> str | None:
    if getattr(event, "tag", None) is None:
        return None
    tag: str = event.tag.replace(_TAG_PREFIX, "!!")
    # A lone ! makes a number text. Before anything else it is likelier to be a shell's, as in `! grep x`.
    if tag == "!" and _NUMBER.fullmatch(getattr(event, "value", "")):
        return "!!str"
    if tag not in _TAGS:
        raise Unreadable(
            f"{show(tag)} is not one of YAML's standard tags. If it is text, put it in quotes.", line
        )
    return tag


def _tagged(value: Json, tag: str, line: int) -> Json:
    if type(value) not in _TAGS[tag]:
        raise Unreadable(f"this value does not fit its tag, {tag}.", line)
    return float(value) if tag == "!!float" and abs(value) < 2**53 else value


def _plain(document: Document, text: str, written: str, line: int) -> Json:
    if text in _WORDS:
        return _WORDS[text]
    if (match := _NUMBER.fullmatch(text)) is None:
        return text
    if match.lastgroup in ("whole", "based") and len(text) <= (4_300 if match["whole"] else 3_000):
        return int(text, 10 if match["whole"] else 0)
    if match.lastgroup == "real" and math.isfinite(real := float(text)):
        return real
    document.complain(
        f"{show(written)} is not a number that JSON can hold. If it is text, put it in quotes.", line
    )
    return written


def _yaml_error(error: yaml.MarkedYAMLError, text: str) -> Unreadable:
    problem, mark = str(error.problem), error.problem_mark
    if mark is None or (error.context_mark and ("expected ':'" in problem or "end of stream" in problem)):
        mark = error.context_mark
    lines = re.split(r"\r\n?|\n", text.rstrip())
    at = min(mark.line if mark else 0, len(lines) - 1)
    if re.search(r"(?:^\s*-|:|[\[,])\s*\{[{%]", re.sub(r"\"[^\"]*\"|'[^']*'", "", lines[at][:1_000])):
        return Unreadable(QUOTE_IT, at + 1)
    for number, line in enumerate(lines[: at + 1], start=1):
        if re.match(r" *(?:-|[\w-]+:)?\xa0", line):
            return Unreadable("a no-break space (U+00A0) stands where YAML needs an ordinary space.", number)
    hint = "Check the indentation, quotes and brackets here."
    if "a tab" in problem or "\t" in lines[at][: len(lines[at]) - len(lines[at].lstrip())]:
        hint = "Indent with spaces, not tabs."
    elif "mapping values" in problem:
        hint = 'Put text that has ": " in it in quotes, and check the indentation.'
    elif "escape" in problem or "hexdecimal" in problem:
        hint = "Text with backslashes is easiest in single quotes."
    elif "cannot start any token" in problem or "alphabetic or numeric" in problem:
        hint = "Put text that starts with *, &, %, @ or ` in quotes."
    elif "nesting depth" in problem:
        hint = f"There is a limit of {limits.JSON_DEPTH} levels."
    elif "flow" in str(error.context) and error.context_mark:
        opening = error.context_mark.line + 1
        hint = f"Check the brackets that open on line {opening}, and quote text inside them."
    return Unreadable(f"this is not valid YAML: {problem}. {hint}", at + 1)
