"""One HTTP endpoint: its secrets, one bounded attempt at a time, and why an attempt failed.

A URL is often a secret, and so may be its host. Servers and libraries repeat both in their errors,
so a failure is told only in words written here.
"""

import asyncio
import logging
import re
import socket
import ssl
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime

import httpx

from stillwatch import __version__
from stillwatch.config.receivers import Endpoint, check_url
from stillwatch.model.errors import UserError
from stillwatch.model.times import duration_label

for _library in ("httpx", "httpcore"):  # they log each URL, even at INFO
    logging.getLogger(_library).setLevel(logging.WARNING)

_BODY_SECONDS = 0.5
_BODY_BYTES = 16_384
_HINTS = {
    400: "check the receiver's type, and any key",
    401: "check the token or password",
    403: "check the token and its permissions",
    404: "check the url",
    405: "check the url",
    410: "the url is no longer in use",
}


@dataclass(frozen=True)
class Answer:
    problem: str | None = None  # None if the request was accepted
    status: int | None = None  # None if there was no answer
    retry_after: float = 0.0
    given_up: bool = False  # the notice is not to be tried again

    @property
    def accepted(self) -> bool:
        return self.problem is None

    @property
    def refused(self) -> bool:
        """A 4xx that does not ask for another try, nor say that the URL is gone."""
        return 400 <= (self.status or 0) < 500 and self.status not in (408, 410, 425, 429)


@contextmanager
def blaming(name: str) -> Iterator[None]:
    """Makes a mistake in an endpoint's settings into a UserError that names it."""
    try:
        yield
    except (UserError, ValueError) as error:
        raise UserError(f"receiver {name}: {error}") from None


class HttpClient:
    def __init__(self, endpoint: Endpoint, default_url: str = "") -> None:
        """Fetches the secrets and loads the CAs, so that a request need not wait for them."""
        try:
            self.url = httpx.URL(check_url(endpoint.url.reveal() if endpoint.url else default_url))
        except (httpx.InvalidURL, UnicodeError):
            raise ValueError("the url's host or port is not valid") from None
        headers = {name: secret.reveal() for name, secret in endpoint.headers.items()}
        if endpoint.token:
            headers["Authorization"] = f"Bearer {endpoint.token.reveal()}"
        for name, value in headers.items():
            if not re.fullmatch(r"[!-~]([ -~]*[!-~])?", value):
                raise ValueError(f"the value for the {name} header must be one line of ASCII text")
        self._timeout = endpoint.timeout
        trust = _trust(endpoint, self.url)
        try:
            self._client = httpx.AsyncClient(
                headers={"User-Agent": f"stillwatch/{__version__}"}, verify=trust, timeout=None
            )
        except (ImportError, ValueError, httpx.InvalidURL):
            raise ValueError("the proxy set in the environment is not an HTTP proxy") from None
        self._client.headers.update(headers)
        self._asking = asyncio.Lock()

    async def send(
        self, method: str, body: bytes | None = None, headers: Mapping[str, str] | None = None
    ) -> Answer:
        request = self._client.build_request(method, self.url, content=body, headers=headers)
        async with self._asking:
            return await self._ask(request)

    async def quiet(self, seconds: float) -> None:
        """Waits so long for the answer to a request under way, and lets no other begin."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._asking.acquire(), seconds)

    async def _ask(self, request: httpx.Request) -> Answer:
        try:
            # httpx's own timeouts are for each read, which a trickling answer never exceeds.
            async with asyncio.timeout(self._timeout):
                response = await self._client.send(request, stream=True)
        except TimeoutError:
            return Answer(f"no answer within {duration_label(self._timeout)}")
        except (httpx.HTTPError, httpx.InvalidURL, OSError) as error:
            return Answer(_explain(error))
        await _finish(response)
        if response.is_success:
            return Answer(status=response.status_code)
        status = response.status_code
        hint = "redirects are not followed" if response.is_redirect else _HINTS.get(status)
        answer = f"it answered {status} {httpx.codes.get_reason_phrase(status)}".strip()
        wait = _seconds(response.headers.get("Retry-After", "0"))
        return Answer(f"{answer}; {hint}" if hint else answer, status, wait)

    async def close(self) -> None:
        await self._client.aclose()


def _trust(endpoint: Endpoint, url: httpx.URL) -> ssl.SSLContext:
    if url.scheme == "http":
        if endpoint.ca:
            raise ValueError("ca is set, but the url is not https://")
        return ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)  # unused; spares loading the system's CAs
    try:
        return ssl.create_default_context(cafile=endpoint.ca)
    except OSError as error:
        cause = "it holds no PEM certificate" if isinstance(error, ssl.SSLError) else error.strerror
        raise ValueError(f"cannot read the CA in {endpoint.ca}: {cause}") from None


async def _finish(response: httpx.Response) -> None:
    """The status has said it all. A short body is read only so that the connection can be kept."""
    try:
        with suppress(httpx.HTTPError, OSError):
            async with asyncio.timeout(_BODY_SECONDS):
                async for _ in response.aiter_raw():
                    if response.num_bytes_downloaded > _BODY_BYTES:
                        break
    finally:
        await response.aclose()


def _seconds(retry_after: str) -> float:
    """
    >>> _seconds("120"), _seconds("soon"), _seconds("Wed, 21 Oct 2015 07:28:00 GMT")
    (120.0, 0.0, 0.0)
    """
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", retry_after):
        return float(retry_after)
    try:
        return max(0.0, parsedate_to_datetime(retry_after).timestamp() - time.time())
    except (ValueError, OverflowError):
        return 0.0


def _explain(error: BaseException) -> str:
    cause: BaseException | None = error
    while cause is not None:
        match cause:
            case ssl.SSLCertVerificationError() if "mismatch" in cause.verify_message:
                return "its certificate is for another name"
            case ssl.SSLCertVerificationError():
                return f"its certificate is not trusted ({cause.verify_message}); see the key ca"
            case ssl.SSLError() if cause.reason:
                return f"TLS failed ({cause.reason}); check that it speaks https"
            case socket.gaierror():
                return "its host name was not found"
            case ConnectionRefusedError():
                return "the connection was refused"
            case httpx.ProxyError():
                return "the proxy refused the connection"
            case BaseExceptionGroup():  # one for each of the host's addresses
                cause = cause.exceptions[0]
            case _:
                cause = cause.__cause__ or cause.__context__
    if isinstance(error, httpx.ConnectError):
        return "it could not be reached"
    return "the connection broke, or the answer was not HTTP"
