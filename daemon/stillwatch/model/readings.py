"""One value of one tag, on its way from a message or a file to the store."""

# The channel number (see Config.channels); Unix microseconds; the value, or NaN for one of bad
# quality; and whether the value lasts until it is withdrawn, as Sparkplug's do.
Reading = tuple[int, int, float, bool]

LARGEST = 1e15  # of a value; millions of squares of this still add up within float32
