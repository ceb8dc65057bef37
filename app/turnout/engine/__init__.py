"""What happens next: a state machine that does no I/O and reads no clock.

Each action works on a `Tree`, the few runs that a transaction has in hand. When it needs more, it
raises `NotLoaded` before it has changed anything; its caller loads that and runs the action again.
"""
