"""The mathematics of stillwatch: no I/O, no clock, no threads.

Every object that carries state from one call to the next is a dataclass whose fields are numbers,
strings, arrays, other such dataclasses, or lists, tuples and dicts of those. A caller can
therefore store any of them from its type annotations alone.
"""
