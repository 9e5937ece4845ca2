import json

import pytest

from app.domain.secrets.masking import Masker

# Put together here, so that no scanner takes this file for a leak.
BODY = "Zq81" + "xWv3Lp0aTy7Kd2Mn5Bc9Rf4Hs6Jg1UeO"
LEAKS = [
    f"Incorrect API key provided: sk-proj-{BODY}.",
    f"first line\nsk-ant-api03-{BODY}",
    f"token ghp_{BODY} was refused",
    f"xoxb-{BODY}",
    f"AIza{BODY}",
    f"eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.{BODY}",
    f"Authorization: Bearer {BODY}",
    f"Authorization: Basic {BODY}==",
    f"curl -H 'x-api-key: {BODY}'",
    f"Cookie: theme=dark; session={BODY}",
    f"postgresql://shop:p@ss/{BODY}@db.example:5432/orders",
    f"redis://:{BODY}@cache.example",
    f"https://{BODY}@git.example/repo",
    f"Server=db;User Id=sa;Password={BODY};",
    f"DefaultEndpointsProtocol=https;AccountKey={BODY}==;",
    f"https://maps.example/api?key={BODY}&q=1",
    f"export AWS_SECRET_ACCESS_KEY={BODY}",
    f"password=tiger({BODY})",
    f"password=str-{BODY}",
    f"STRIPE_KEY = '{BODY}'",
    json.dumps({"password": f'two words "and" {BODY}'}),
    str({"client_secret": BODY}),
    f"我的密钥是sk-{BODY}谢谢",
    f"令牌Bearer {BODY}",
    f"https://shop.example/?next=q%3Dsk-{BODY}",
    f"use sk-{BODY[:1]}1{BODY[-12:]}",
    json.dumps({"name": "API_KEY", "value": BODY}),
    f"<db:password>{BODY}</db:password>",
    f"curl -u ann:{BODY} https://shop.example",
    f"my token is {BODY}",
    f"mysql --password {BODY}",
    f"my password is {BODY}, please reset it",
    f"-----BEGIN RSA PRIVATE KEY-----\nabc\n{BODY}\n-----END RSA PRIVATE KEY-----",
    f"-----BEGIN PRIVATE KEY-----\n{BODY}",
]


@pytest.mark.parametrize("leak", LEAKS, ids=range(len(LEAKS)))
def test_a_credential_is_hidden_also_inside_json(leak):
    for text in (leak, json.dumps({"content": leak})):
        masked = Masker()(text)
        assert BODY[-12:] not in masked
        assert "[secret]" in masked


@pytest.mark.parametrize(
    "text",
    [
        "I forgot my password and the reset link is broken",
        "The password is wrong",
        '{"max_tokens": 300, "total_tokens": 12, "token": null}',
        "https://shop.example:8443/orders/17 and ann@shop.example",
        "order 3f2a9c1d8e7b6a5c4d3e2f1a0b9c8d7e6f5a4b3c, task-management-for-everyone",
        "the bearer responsible",
        "token = f(x)",
        "const token = await auth.refresh(user.id);",
        'Client(api_key=os.environ["SHOP"], token=self.token)',
        "def sign_in(password: str, secret: bytes):",
        "The token is expired, see <token> and sk-learn",
    ],
)
def test_ordinary_text_stays(text):
    assert Masker()(text) == text


def test_a_known_secret_is_hidden_however_it_was_escaped():
    masker = Masker(['grün "tea"/pot'])
    for text in ('grün "tea"/pot', r"gr\u00fcn \"tea\"/pot", "gr%C3%BCn%20%22tea%22%2Fpot"):
        assert masker(f"a {text} b") == "a [secret] b"


def test_an_excerpt_never_ends_in_half_a_secret():
    text = f"see postgresql://shop:{BODY}@db.example " + "and so on " * 1000
    for limit in range(20, 70):
        excerpt = Masker().excerpt(text, limit)
        assert len(excerpt) == limit
        assert BODY[:2] not in excerpt
