"""Text with {placeholders}, as topics, tag patterns and name templates are written."""

from string import Formatter

ANY = "any"  # a placeholder that matches without naming anything
MAX_PLACEHOLDERS = 8


def split(pattern: str) -> list[tuple[str, str | None]]:
    """Each run of literal text, with the placeholder that follows it.

    >>> split("Still.{unit}.PV")
    [('Still.', 'unit'), ('.PV', None)]
    """
    try:
        parts = list(Formatter().parse(pattern))
    except ValueError:
        parts = None
    if parts is None or any(name == "" or spec or style for _, name, spec, style in parts):
        raise ValueError(
            f"in {pattern!r}, write a placeholder like {{unit}}, and a literal brace twice"
        )
    return [(text, name) for text, name, _, _ in parts]


def placeholders(pattern: str | None) -> list[str]:
    return [name for _, name in split(pattern or "") if name]


def literal(text: str) -> str:
    """The pattern that stands for exactly this text."""
    return text.replace("{", "{{").replace("}", "}}")


def check_pattern(pattern: str) -> str:
    names = placeholders(pattern)
    if len(names) > MAX_PLACEHOLDERS:
        raise ValueError(f"at most {MAX_PLACEHOLDERS} placeholders are allowed")
    for name in names:
        if name != ANY and names.count(name) > 1:
            raise ValueError(f"{{{name}}} stands twice in {pattern!r}")
    return pattern


def topic_filter(topic: str) -> str:
    """The MQTT filter that delivers every topic that a pattern can match.

    >>> topic_filter("plant/col{unit}/{sensor}"), topic_filter("opc/{tag}")
    ('plant/+/+', 'opc/#')
    """
    levels = [
        "+" if placeholders(level) else "".join(text for text, _ in split(level))
        for level in topic.split("/")
    ]
    if topic.rpartition("/")[2] == "{tag}":
        levels[-1] = "#"
    return "/".join(levels)


def check_topic(topic: str) -> str:
    levels = check_pattern(topic).split("/")
    for at, level in enumerate(levels, 1):
        if ("+" in level or "#" in level) and level not in ("+", "#"):
            raise ValueError("+ and # must each fill a whole level of the topic")
        if level == "#" and at < len(levels):
            raise ValueError("# may only end a topic")
    if "\0" in topic_filter(topic):
        raise ValueError("a topic cannot hold a NUL character")
    if levels[0] in ("$share", "$queue"):
        raise ValueError("a shared subscription would split a unit's data; give the plain topic")
    return topic
