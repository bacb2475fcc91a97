import pytest
from sqlalchemy import make_url

from regkit.store.tracking.address import Address
from regkit.support.secrets import redacted, scrub


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("postgresql://db.example.org/m?user=me@corp.example", None),
        ("postgresql://db.example.org:5432/m?user=me@corp.example", None),
        ("postgresql://me@db.example.org/m", None),
        ("https://example.org:8443/@me/mlflow", None),
        ("sqlite:////home/me@corp/mlflow.db", None),
        ("http://example.org:5000 is down; write to me@corp.example", None),
        ("http://[::1", None),
        ("http://me:hunter2@[::1]:5000", "http://me:***@[::1]:5000"),
        ("https://hunter2@example.org", "https://***@example.org"),
        ("postgresql:///m?host=/run&password=hunter2", "postgresql:///m?host=/run&password=***"),
        ("uri='http://me:hunter2@example.org:80'", "uri='http://me:***@example.org:80'"),
        ("http://me:hunter2@example.org:port", "http://me:***@example.org:port"),
        ("http://a:b@example.org or tcp://c:d@e", "http://a:***@example.org or tcp://c:***@e"),
    ],
)
def test_only_secrets_are_masked(text, expected):
    assert redacted(text) == (expected or text)


@pytest.mark.parametrize("password", ["a@b", "a/b", "12/b", "a?b", "a#b", "a b", "a[b", "a/b@c:d"])
def test_a_password_can_have_any_character(password):
    uri = f"postgresql://me:{password}@db.example.org:5432/m?application_name=me@corp.example"
    assert redacted(uri).startswith("postgresql://me:***@db.example.org:5432/m?application_name=me")
    address = Address.of(uri)
    assert str(address) == "postgresql://db.example.org:5432/m"
    url = make_url(address.client_uri())
    assert (url.host, url.password) == ("db.example.org", password)
    assert scrub(f"bad password {password}", address.uri) == "bad password ***"


def test_sqlalchemy_is_given_the_host_that_was_typed():
    address = Address.of("postgresql://db.example.org:5432/m?user=me@corp.example")
    url = make_url(address.client_uri())
    assert (url.host, url.query["user"]) == ("db.example.org", "me@corp.example")
