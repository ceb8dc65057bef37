"""A stand-in for a payment service. The card's name says how it behaves."""


def charge(card: str, attempt: int) -> str:
    if card == "flaky" and attempt == 1:
        raise ConnectionError("The line dropped.")
    if card == "flaky" and attempt == 2:
        return "busy"
    return "declined" if card == "stolen" else "paid"
