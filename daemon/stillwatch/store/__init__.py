"""The one SQLite file in ``state_dir``."""
