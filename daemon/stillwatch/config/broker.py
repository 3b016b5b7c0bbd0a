"""The ``mqtt`` section: how to reach the broker."""

from typing import Literal, Self
from urllib.parse import urlsplit

from pydantic import Field, field_serializer, field_validator, model_validator

from stillwatch.config.fields import LocalPath, Name, Secret, Section, Span, is_url
from stillwatch_engine.settings import DAY

DEFAULT_PORTS = {"mqtt": 1883, "mqtts": 8883, "ws": 80, "wss": 443}


class Tls(Section):
    ca: LocalPath | None = None
    """The private CA that signed the broker's certificate. By default, the system's CAs."""
    cert: LocalPath | None = None
    """A client certificate."""
    key: LocalPath | None = None
    """Its key, unless the certificate's file holds that too."""
    key_password: Secret | None = None


class Broker(Section):
    url: str
    """mqtt://, mqtts://, ws:// or wss://, then the host and perhaps a port and a path."""
    username: str | None = None
    password: Secret | None = None
    tls: Tls = Tls.model_construct()
    version: Literal["auto", "3.1.1", "5"] = "auto"
    """With auto, MQTT 5 is tried first."""
    client_id: Name | None = None
    """By default, one is made once and kept in state_dir."""
    session_expiry: Span = Field(30 * DAY, lt=2**32)
    """How long an MQTT 5 broker keeps queuing for a daemon that is away."""
    keepalive: Span = Field(30.0, ge=1, le=65535)

    @property
    def host(self) -> str:
        return urlsplit(self.url).hostname or ""

    @property
    def port(self) -> int:
        parts = urlsplit(self.url)
        return parts.port or DEFAULT_PORTS[parts.scheme]

    @property
    def encrypted(self) -> bool:
        return urlsplit(self.url).scheme in ("mqtts", "wss")

    @property
    def shown_url(self) -> str:
        """Without its query, which may hold a token."""
        return self.url.partition("?")[0]

    @field_serializer("url")
    def _dumped_url(self, _: str) -> str:
        return self.shown_url

    @field_validator("version", mode="before")
    @classmethod
    def _as_text(cls, version: object) -> str:
        return str(version).removesuffix(".0")

    @field_validator("url")
    @classmethod
    def _usable(cls, url: str) -> str:
        if "@" in url:
            raise ValueError("give the user and password as username and password, not in the URL")
        if not is_url(url, DEFAULT_PORTS):
            raise ValueError("write it like mqtt://host:1883 (or mqtts://, ws://, wss://)")
        return url

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.tls.model_fields_set and not self.encrypted:
            raise ValueError("tls is set, but the url is not mqtts:// or wss://")
        if self.tls.key and not self.tls.cert:
            raise ValueError("tls.key needs tls.cert")
        if self.password and not self.username:
            raise ValueError("a password needs a username")
        return self
