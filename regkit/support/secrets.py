"""Passwords and tokens in addresses stay out of everything that regkit writes or prints."""

import re
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import quote, unquote, urlsplit

MASK = "***"
_SECRET_PARAMETER = re.compile("pass|pwd|token|secret|key|auth|sig|odbc_connect", re.IGNORECASE)
# Finds an address in a sentence. Only a password can have spaces or quotes.
_ADDRESS = re.compile(r"""[\w+.-]+://(?:[^\s/@:]*:(?!\d+[\s/])(?:(?!://)[^@\n])*@)?[^\s'"]*""")


class Url(NamedTuple):
    """The parts of an address, still percent-encoded."""

    scheme: str
    user: str | None
    password: str | None
    host: str  # with the port
    path: str
    parameters: list[str]  # each NAME=VALUE

    @classmethod
    def parse(cls, address: str) -> "Url":
        """People type passwords as they are, so one may hold any of / ? # and @."""
        scheme, _, rest = address.partition("://")
        for end in [0, *(at.start() for at in re.finditer("@", rest))]:
            escaped = f"{scheme}://{quote(rest[:end], safe=':%*')}{rest[end:]}"
            if _has_clear_host(escaped):
                break
        try:
            parts = urlsplit(escaped, allow_fragments=False)
        except ValueError:  # the host has a stray bracket
            return cls(scheme, None, None, rest.rpartition("@")[2], "", [])
        host, parameters = parts.netloc.rpartition("@")[2], parts.query.split("&")
        return cls(
            scheme, parts.username, parts.password, host, parts.path, list(filter(None, parameters))
        )

    def __str__(self) -> str:
        """With one @ at most, since SQLAlchemy takes what follows any other for the host."""
        login = ":".join(part for part in (self.user, self.password) if part is not None)
        login, query = (text.replace("@", "%40") for text in (login, "&".join(self.parameters)))
        place = f"{self.host}{self.path}{'?' if query else ''}{query}"
        return f"{self.scheme}://{login}{'@' if login else ''}{place}"

    @property
    def secrets(self) -> list[str]:
        secret_parameters = filter(_is_secret, self.parameters)
        found = [parameter.partition("=")[2] for parameter in secret_parameters]
        found.append((self.user if self._user_may_be_token else self.password) or "")
        return [secret for secret in found if secret]

    def mask(self) -> "Url":
        return self._replace(
            user=MASK if self._user_may_be_token else self.user,
            password=self.password and MASK,
            parameters=[
                f"{p.partition('=')[0]}={MASK}" if _is_secret(p) else p for p in self.parameters
            ],
        )

    @property
    def _user_may_be_token(self) -> bool:
        return self.scheme.startswith("http") and bool(self.user) and not self.password


def redacted(text: str) -> str:
    """`text` with the secrets of every address in it masked."""

    def mask(address: re.Match[str]) -> str:
        url = Url.parse(address[0])
        return str(url.mask()) if url.secrets else address[0]

    return _ADDRESS.sub(mask, text) if "://" in text else text


def scrub(text: str, address: str) -> str:
    """A library's message, which may quote the secrets of `address` in any form."""
    secrets = [unquote(secret) for secret in Url.parse(address).secrets]
    forms = {form for secret in secrets for form in (secret, quote(secret, safe=""))}
    for form in sorted(forms, key=len, reverse=True):
        if len(form) > 2:  # masking every "a" would only garble the message
            text = text.replace(form, MASK)
    return redacted(text)


def _is_secret(parameter: str) -> bool:
    name, equals, _ = parameter.partition("=")
    return bool(equals and _SECRET_PARAMETER.search(name))


def _has_clear_host(address: str) -> bool:
    """False if what urlsplit takes for HOST:PORT is rather USER:START-OF-A-PASSWORD."""
    with suppress(ValueError):
        parts = urlsplit(address)
        _ = parts.port  # raises unless it is a number
        stray = parts.fragment + parts.query.partition("=")[0]
        if not parts.scheme.startswith("http"):  # a web server's path can be /@user
            stray += parts.path
        return ":" not in parts.netloc or "@" not in stray
    return False
