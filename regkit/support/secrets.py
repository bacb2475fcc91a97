"""Passwords and tokens in addresses stay out of everything that regkit writes or prints."""

import re
from urllib.parse import quote, unquote

_USER = re.compile(r"(?<=://)(?!/).*@")
_QUERY = re.compile(
    r"(?i)(?<=[?&;])([^=&\s]*(?:pass|pwd|token|secret|key|auth|sig)[^=&\s]*=)([^&\s]+)"
)
MASK = "***"


def redacted(text: str) -> str:
    return _QUERY.sub(rf"\1{MASK}", _USER.sub(f"{MASK}@", text))


def without_credentials(address: str) -> str:
    return _USER.sub("", address).partition("?")[0]


def scrub(text: str, address: str) -> str:
    """A library's message, which may quote the secrets of `address` in any form."""
    users = [user[:-1].partition(":") for user in _USER.findall(address)]
    secrets = [password or name for name, _, password in users]
    secrets += [value for _, value in _QUERY.findall(address)]
    pieces = {piece for secret in secrets for piece in (secret, *re.split("[@/#?]", secret))}
    forms = {form for s in pieces if len(s) > 2 for form in (s, unquote(s), quote(s, safe=""))}
    for form in sorted(forms, key=len, reverse=True):
        text = text.replace(form, MASK)
    return redacted(text)
