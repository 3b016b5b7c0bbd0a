"""``replay``: the daemon's monitor, driven from history files."""
