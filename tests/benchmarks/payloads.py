"""The values that every system carries, the step that it runs, and the check of its results."""

STEPS = 5


class WrongResult(Exception):
    pass


def make_values(count, padding=168):
    """Distinct values, of about 200 bytes as JSON."""
    return [{"number": number, "hops": 0, "pad": "x" * padding} for number in range(count)]


def hop(value, times=1):
    """As near to no work as a step can be while its result still proves that it ran, and only once."""
    return {**value, "hops": value["hops"] + times}


def expect(found, wanted):
    if found != wanted:
        raise WrongResult(f"Wanted {wanted!r:.300}, but found {found!r:.300}.")


def check_hops(outputs, inputs, times):
    expect(len(outputs), len(inputs))
    for output, value in zip(outputs, inputs, strict=True):
        expect(output, hop(value, times))
