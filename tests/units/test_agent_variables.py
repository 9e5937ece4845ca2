"""The variables that an agent gets: from .env files, for its provider, and for a proxy."""

import pytest

from app.domain.execution.grants import with_env_files, with_loopback_exempt
from app.domain.secrets.env_files import read_env_file, secret_values, values_in, with_values
from app.scanner.scanning import scan
from app.scanner.variables import with_companions
from tests.support.projects import write_files


def test_the_shell_wins_over_the_nearest_file_and_that_over_those_above(monkeypatch):
    monkeypatch.setenv("LOOP_KEY", "the-service-s-own")
    files = {
        "bot/.env.local": "A=local",
        "bot/.env": "export A=near\nB='near'\nC=near\nURL=${HOST}/v1${LOOP_KEY}\nEMPTY=",
        "../.env": "B=far\nHOST=far\nLOGFIRE_TOKEN=1\nPYTHONPATH=/elsewhere\nRATCHET_URL=http://production",
        ".env.production": "D=1",
    }
    expected = {"A": "local", "B": "near", "C": "shell", "HOST": "far", "URL": "far/v1"}
    assert with_env_files({"C": "shell"}, files) == expected


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_file_is_read_as_editors_save_it(tmp_path, encoding):
    (tmp_path / ".env").write_bytes('A="é\nb"\r\nnot a line\r\nB=2 # why\r\n'.encode(encoding))
    assert values_in(read_env_file(tmp_path / ".env"), {}) == {"A": "é\nb", "B": "2"}


def test_a_rewritten_file_keeps_its_other_lines():
    text = "# Keys\nA='x y'\nTRACING=true\nOWN=1\nB=2"
    assert with_values(text, {"TRACING": "false", "OWN": None, "NEW": "1"}) == (
        "# Keys\nA='x y'\nTRACING=false\nB=2"
    )


def test_secrets_are_told_from_plain_settings():
    plain = {
        "MODEL": "my-finetune-2026",
        "SMALL": "openai/gpt-4o-mini",
        "COMPANY": "Acme Garden Supplies",
        "DEBUG": "true",
        "STAGE": "development",
        "MAX_TOKENS": "4096",
        "AWS_REGION": "eu-central-1",
    }
    secret = {"DB_PASSWORD": "sunshine", "SHOP": "a8f3k2m9x1", "DB": "postgres://u:p%40ss@db/x"}
    assert secret_values(plain | secret) == [*secret.values(), "p%40ss", "p@ss"]


@pytest.mark.parametrize(
    ("model", "key", "url"),
    [
        ("gpt-5", "OPENAI_API_KEY", "OPENAI_API_BASE"),
        ("gemini-2.5-flash", "GOOGLE_API_KEY", "GOOGLE_GEMINI_BASE_URL"),
        ("azure/shop", "AZURE_API_KEY", "AZURE_API_BASE"),
        ("bedrock/nova", "AWS_SECRET_ACCESS_KEY", "AWS_ENDPOINT_URL_BEDROCK_RUNTIME"),
        ("mistral/large", "MISTRAL_API_KEY", "MISTRAL_API_BASE"),
        ("openrouter/auto", "OPENROUTER_API_KEY", "OPENROUTER_BASE_URL"),
        ("ollama/phi4", "OLLAMA_API_KEY", "OLLAMA_API_BASE"),
        ("litellm_proxy/shop", "LITELLM_PROXY_API_KEY", "LITELLM_PROXY_API_BASE"),
    ],
)
def test_a_provider_s_key_and_url_travel_together(folder, model, key, url):
    code = f"""import litellm
def ask(text):
    messages = [{{"role": "system", "content": "You are a shop's helpful assistant."}}, text]
    return litellm.completion(model="{model}", messages=messages)
"""
    (agent,) = scan(write_files(folder, {"bot.py": code})).agents
    assert {key, url} <= set(agent.variables)
    assert url in with_companions([key])
    assert with_companions([url, "SHOP_KEY"]) == [url, "SHOP_KEY"]


def test_loopback_joins_the_hosts_that_a_proxy_leaves_alone():
    variables = with_loopback_exempt({"http_proxy": "http://proxy", "no_proxy": ".shop, localhost"})
    assert variables["NO_PROXY"] == variables["no_proxy"] == ".shop,localhost,127.0.0.1,::1"
    assert with_loopback_exempt({"A": "1"}) == {"A": "1"}


def test_a_word_that_was_granted_by_name_is_masked_unless_it_is_a_setting():
    granted = {"DB_LOGIN": "hunter", "AWS_REGION": "eu-west-1", "DEBUG": "true", "RETRIES": "3"}
    assert secret_values(granted, are_granted=True) == ["hunter"]
