"""Steps that wait in a queue: offers, claims, attempts and throttles."""
