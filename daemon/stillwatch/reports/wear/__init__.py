"""The results of ``stillwatch wear``, as JSON, plain words and terminal tables."""
