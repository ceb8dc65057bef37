"""Sound files with random damage, and the rule that every reader is held to."""

import copy
import json
import signal
from collections import Counter, defaultdict
from contextlib import contextmanager

from turnout.errors import TurnoutError
from turnout.testing import CaseFailed

TEXTS = [
    "", " ", "a", "no", "0", "-1", "1e999", "a.b", "a b", "*", "$", "#/$defs/a", "[key]", "../x",
    "~nobody-7/x", "{{", "{{ input }}", "{{ input.a.b }}", "{% if x %}", "}}", "0s", "99999999999d",
    "9999-12-31T23:59:59Z", "0001-01-01T00:00:00+14:00", "a@0", "a[0]", "a[99999999999999999999]", "²", "é😀",
    "\0", "\n", "\x1b[2J", "'\"\\%", "http://[", "x" * 300,
]  # fmt: skip
NUMBERS = [0, 1, -1, 0.5, 1e308, -1e308, 2**31, 2**63, 10**400]
VALUES = [*TEXTS, None, True, False, *NUMBERS, [], {}, [[]], [None]]
SCRAPS = [
    b"\t", b"\r", b"\n", b" ", b": ", b"- ", b"? ", b"#", b"'", b'"', b"\\", b"[", b"]", b"{", b"}", b",",
    b"|", b">", b"&a ", b"*a ", b"<<: ", b"!!", b"---\n", b"%YAML 1.1\n", b"\\ud800", b"\\U7fffffff", b"{{",
    b"}}", b"{%", b"\0", b"\xff", b"\xef\xbb\xbf", b"\xff\xfe", b"\xc2\xa0", b"\xc2\x85", b"\xed\xa0\x80",
    b"\xe2\x80\xa8",
]  # fmt: skip


class Damage:
    """Some changes put in what a sample has under the same key, so that files get past the first checks."""

    def __init__(self, rng, samples):
        self._rng, self._by_key = rng, defaultdict(list)
        for holder, key in (slot for sample in samples for slot in _slots(sample)):
            self._by_key[key].append(holder[key])
        self._keys = [key for key in self._by_key if isinstance(key, str)]

    def data(self, sample):
        rng, top = self._rng, [json.loads(json.dumps(sample))]
        for _ in range(rng.choice([1, 1, 1, 2, 4])):
            holder, key = rng.choice(list(_slots(top)))
            change = rng.random()
            if change < 0.1 and holder is not top:
                del holder[key]
            elif change < 0.2 and isinstance(holder, dict):
                holder[rng.choice([*TEXTS, *self._keys])] = holder.pop(key)
            else:
                key = rng.choice(self._keys) if change < 0.35 and isinstance(holder, dict) else key
                holder[key] = copy.deepcopy(rng.choice((change < 0.6 and self._by_key[key]) or VALUES))
        return top[0]

    def file(self, sample, content):
        """`content` is the sample as it was saved."""
        if self._rng.random() < 0.7:
            return json.dumps(self.data(sample), indent=1).encode()
        return mangled(self._rng, content)


def mangled(rng, content):
    for _ in range(rng.randint(1, 3)):
        at = rng.randint(0, len(content))
        scrap = rng.choice([*SCRAPS, rng.randbytes(1), content[rng.randint(0, len(content)) :][:40], b""])
        content = content[:at] + scrap + content[at + rng.choice([0, 0, 1, len(scrap), 20, len(content)]) :]
    return content


def _slots(value):
    if isinstance(value, dict | list):
        for key in list(value) if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from _slots(value[key])


class Trials:
    """Keeps the first input for each distinct fault, so that one run shows them all."""

    def __init__(self, refusals=(TurnoutError, CaseFailed)):
        self._refusals, self._ends, self._faults = refusals, Counter(), {}

    @contextmanager
    def of(self, given):
        try:
            with _no_hang():
                yield
            self._ends["result"] += 1
        except self._refusals as refusal:
            self._ends["refusal"] += 1
            str(refusal).encode()  # It must be text that can be sent.
        except Exception as error:
            last = error.__traceback__
            while last.tb_next:
                last = last.tb_next
            error.add_note(f"The input: {given!r}")
            self._faults.setdefault((type(error), last.tb_frame.f_code, last.tb_lineno), error)

    def conclude(self):
        if self._faults:
            raise ExceptionGroup("Some inputs gave neither a result nor a refusal.", [*self._faults.values()])
        print(dict(self._ends))
        assert min(self._ends["result"], self._ends["refusal"]) > self._ends.total() / 20, self._ends


@contextmanager
def _no_hang():
    def give_up(*_):
        raise TimeoutError("This has computed for 20 s.")

    before = signal.signal(signal.SIGVTALRM, give_up)
    signal.setitimer(signal.ITIMER_VIRTUAL, 20)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)
