"""The mathematics of stillwatch: no I/O, no clock, no threads.

What must outlive a monitor is in `facts`, and `rebuild` makes a monitor from that. All state is
held in dataclasses whose fields are numbers, strings, arrays, other such dataclasses, or lists,
tuples and dicts of those, so a caller can also cache a monitor from its type annotations alone.
"""
