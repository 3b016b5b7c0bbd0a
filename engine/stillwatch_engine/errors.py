"""The one exception that the engine raises on purpose to an operator."""


class Refusal(ValueError):
    """A command cannot be carried out, and has changed nothing."""
