"""The kinds of value that config sections share."""

import os
from collections.abc import Container, Iterator
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SecretStr,
    ValidationInfo,
    model_validator,
)

from stillwatch.model.errors import UserError, suggest
from stillwatch.model.times import parse_duration


class Section(BaseModel):
    """A mapping in the config. An unknown key is an error that suggests the nearest known one."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        coerce_numbers_to_str=True,
        allow_inf_nan=False,
        hide_input_in_errors=True,
        use_attribute_docstrings=True,
        defer_build=True,
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, given: Any) -> Any:
        if isinstance(given, dict):
            known = [field.alias or name for name, field in cls.model_fields.items()]
            for key in given:
                if key not in known:
                    raise UnknownKey(str(key), suggest(str(key), known))
        return given


class UnknownKey(ValueError):
    def __init__(self, key: str, hint: str) -> None:
        super().__init__(f"unknown key {key!r}; {hint}")
        self.key, self.hint = key, hint


def seconds(given: Any) -> float:
    return 0.0 if given in (0, "0") else parse_duration(str(given))


def is_url(text: str, schemes: Container[str]) -> bool:
    try:
        parts = urlsplit(text)
        return parts.scheme in schemes and bool(parts.hostname) and parts.port != 0
    except ValueError:  # whose message repeats a part of the text, perhaps a password
        return False


def _beside_config(path: Path, info: ValidationInfo) -> Path:
    if "\0" in str(path):
        raise ValueError("a path cannot hold a NUL character")
    try:
        return Path((info.context or {}).get("folder", ""), path.expanduser())
    except RuntimeError:
        raise ValueError("the ~ at its start names no user with a home; is a / missing?") from None


def _printable(name: str) -> str:
    if not name.isprintable() or name != name.strip():
        raise ValueError(f"the name {name!r} has control characters or spaces at its ends")
    return name


Duration = Annotated[float, BeforeValidator(seconds, json_schema_input_type=str)]
"""Seconds, written like 30s, 15m, 12h or 7d."""
Span = Annotated[Duration, Field(gt=0)]
LocalPath = Annotated[Path, AfterValidator(_beside_config)]
"""A relative path starts at the config file's folder."""
Name = Annotated[str, Field(min_length=1, max_length=200), AfterValidator(_printable)]
Severity = Literal["info", "warning", "critical"]


class Secret(Section):
    """Plain text, or one of ``{file: PATH}``, ``{env: NAME}`` and ``{credential: NAME}``.

    It is fetched only when needed, so commands that need no secret work without access to it.
    """

    text: SecretStr | None = None
    file: LocalPath | None = None
    env: str | None = None
    credential: str | None = None
    """The name in a LoadCredential= line of the systemd unit."""

    @model_validator(mode="before")
    @classmethod
    def _plain(cls, given: Any) -> Any:
        if isinstance(given, str | int | float):
            return {"text": str(given)}
        if isinstance(given, dict) and given.keys() <= cls.model_fields.keys():
            return given
        raise ValueError(
            "write a secret as text in quotes, or as {file: PATH}, {env: NAME} or "
            "{credential: NAME}, with a space after the colon"
        )

    @model_validator(mode="after")
    def _one_source(self) -> Self:
        if sum(source is not None for _, source in self) != 1:
            raise ValueError("give the secret as text, or exactly one of file, env and credential")
        return self

    def reveal(self) -> str:
        if self.text is not None:
            return self.text.get_secret_value()
        if self.env is not None:
            if self.env not in os.environ:
                raise UserError(f"the environment variable {self.env} is not set")
            return os.environ[self.env]
        path = self.file or Path(
            os.environ.get("CREDENTIALS_DIRECTORY", "/run/credentials/stillwatch.service"),
            self.credential or "",
        )
        try:
            return path.read_text(encoding="utf-8-sig").strip()
        except (OSError, UnicodeDecodeError) as error:
            cause = error.strerror if isinstance(error, OSError) else "it is not UTF-8 text"
            raise UserError(f"cannot read the secret in {path}: {cause}") from None


def secrets_and_files(value: object) -> Iterator[Secret | Path]:
    """All that a section names, at any depth."""
    if isinstance(value, Secret | Path):
        yield value
    elif isinstance(value, Section):
        yield from secrets_and_files([getattr(value, name) for name in type(value).model_fields])
    elif isinstance(value, dict):
        yield from secrets_and_files(list(value.values()))
    elif isinstance(value, list | tuple):
        for item in value:
            yield from secrets_and_files(item)
