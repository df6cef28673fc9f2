"""Opens an S3 bucket with a client that outlasts a busy server, but not a wrong address."""

import os
import re
import ssl
from contextlib import closing
from functools import cache, cached_property
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from urllib.parse import parse_qsl, urlsplit

import tenacity
from pyarrow import fs

AMAZON = "https://s3.amazonaws.com"
ATTEMPTS = 12
"""Of one request. The pauses between them add up to about two minutes."""
BUSY_SECONDS = 120
FIRST_ANSWER_SECONDS = 6
"""A server that has never answered is more likely a wrong address than an outage."""


class _BusyError(OSError):
    pass


class S3Connection:
    """Making one checks the URI. The server is first contacted when the client is needed."""

    def __init__(self, uri: str) -> None:
        self._options = dict(parse_qsl(uri.partition("?")[2]))
        # Without this option, the smallest write is a multipart upload of three requests.
        self._uri = f"{uri}{'&' if '?' in uri else '?'}allow_delayed_open=true"
        any_region = "" if "region" in self._options else "&region=us-east-1"
        self.path: str = fs.FileSystem.from_uri(self._uri + any_region)[1]

    @cached_property
    def client(self) -> fs.FileSystem:
        uri = self._uri
        if endpoint := self._own_server():
            _greet(endpoint)
        elif "region" not in self._options:  # pyarrow would look it up outside the retries.
            region = _greet(f"{AMAZON}/{self.path.partition('/')[0]}")
            uri += f"&region={region}" if region else ""
        plain, _ = fs.FileSystem.from_uri(uri)
        # A URI cannot name a retry strategy, so the client is made again from what the URI gave.
        _, (settings,) = plain.__reduce__()
        settings["retry_strategy"] = fs.AwsStandardS3RetryStrategy(max_attempts=ATTEMPTS)
        return fs.S3FileSystem(**settings)

    def _own_server(self) -> str | None:
        named = (
            self._options.get("endpoint_override")
            or os.environ.get("AWS_ENDPOINT_URL_S3")
            or os.environ.get("AWS_ENDPOINT_URL")
        )
        if not named or "://" in named:
            return named
        return f"{self._options.get('scheme', 'https')}://{named}"


def without_keys(text: str) -> str:
    """Without the `KEY:SECRET@` of any URI in it. A secret may hold slashes."""
    return re.sub(r"://(?:[^/:@\s]*:[^@?\s]*|[^/@\s]*)@", "://", text)


@cache
def _greet(url: str) -> str | None:
    """Waits for any answer, and returns the region in it. Amazon names that even in a refusal."""

    def give_up(state: tenacity.RetryCallState) -> bool:
        busy = state.outcome and isinstance(state.outcome.exception(), _BusyError)
        return tenacity.stop_before_delay(BUSY_SECONDS if busy else FIRST_ANSWER_SECONDS)(state)

    pauses = tenacity.wait_random_exponential(0.1, max=5)
    try:
        return tenacity.Retrying(stop=give_up, wait=pauses, reraise=True)(_ask_region, url)
    except (OSError, HTTPException) as error:
        advice = " If it has no TLS, add scheme=http." if isinstance(error, ssl.SSLError) else ""
        raise ConnectionError(f"{url} does not answer ({error}).{advice}") from None


def _ask_region(url: str) -> str | None:
    address = urlsplit(url)
    connect = HTTPSConnection if address.scheme == "https" else HTTPConnection
    with closing(connect(address.netloc, timeout=FIRST_ANSWER_SECONDS)) as connection:
        try:
            connection.request("HEAD", address.path or "/")
        except ssl.SSLCertVerificationError:  # pyarrow has its own certificates, and will judge.
            return None
        answer = connection.getresponse()
    # Only Amazon is asked for a region. From any other server, a busy answer is answer enough.
    if url.startswith(f"{AMAZON}/") and (answer.status >= 500 or answer.status == 429):
        raise _BusyError(answer.reason)
    return answer.getheader("x-amz-bucket-region")
