"""The status page's template, and the scripts and styles that it asks the server for."""

from functools import cache
from pathlib import Path

from jinja2 import ChoiceLoader, FileSystemLoader, Template

from stillwatch.reports import rendering

_HERE = Path(__file__).parent


@cache
def static_files() -> dict[str, Path]:
    return rendering.assets() | {path.name: path for path in (_HERE / "static").iterdir()}


def fingerprint(name: str) -> str:
    """Changes when a file does, so that browsers may keep it until then."""
    stat = static_files()[name].stat()
    return f"{stat.st_mtime_ns:x}-{stat.st_size:x}"


@cache
def status_template() -> Template:
    shared = rendering.environment
    assert shared.loader
    loader = ChoiceLoader([FileSystemLoader(_HERE / "templates"), shared.loader])
    return shared.overlay(loader=loader).get_template(
        "status.html", globals={"asset": lambda name: f"static/{name}?{fingerprint(name)}"}
    )
