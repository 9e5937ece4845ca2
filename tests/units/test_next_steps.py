"""A message names its cause, and each interface gives its own next step."""

import re
import shlex
from uuid import uuid4

import click
import pytest
from flask import g

from app.core.errors import InvalidInput
from app.core.next_steps import NextStep
from app.core.offers import COMMAND_LINE_AGENT, Interface, Offer, worded, worded_reply
from app.core.text import shorten
from app.domain.notifications.models import Alert
from app.domain.tasks.models import Question, Task
from app.interfaces.cli.main import ratchet
from app.interfaces.mcp.tools import operations_by_tool
from app.interfaces.rest.application import create_app
from app.interfaces.rest.errors import rest_error
from app.interfaces.web.application import add_web_admin
from app.interfaces.web.filters import plainly, sections
from app.interfaces.web.messages import SERVICE_VARIABLES, MarkedMessage, prose, remember_ids
from tests.support.wording import source_sentences

NO_MODEL = f"Ratchet has no model. {NextStep.CHOOSE_MODEL.link('Choose one')}."
NOT_FOR_A_BROWSER = re.compile(
    r"\bratchet [a-z]+|(?<![\w-])--(?!binary|import|prefix)[a-z]{2,}"
    r"|(?<!\w)/api/\w|\b\w+_id\b(?=.*[.?:])"
    r"|\bLOOP_KEY\b|\bRATCHET_\w+"
    r"|\{\}_KEY\b|\b(?:NEXUS|PROMPTS|LEARN|TRACE|RELAY)_\w+"
)
# No page shows what these say.
NEVER_ON_A_PAGE = (
    # The command line, and what stops the service or a worker from starting.
    "app/interfaces/cli/", "app/stack/", "workers/join.py", "app/domain/tasks/pulses.py",
    "app/core/database.py", "app/core/keys.py", "app/core/programs.py", "app/core/settings.py",
    # Requests to a model, and replies to an agent or an MCP client.
    "app/domain/issues/briefing.py", "app/domain/execution/run_service.py",
    "app/core/mcp_identity.py", "app/interfaces/mcp/",
    # Command lines and queries that Ratchet runs.
    "app/domain/repairs/guardrails.py", "app/domain/traces/rows.py", "app/integrations/git/",
    "app/domain/execution/installation.py",
)  # fmt: skip
# These may name a command or a setting, since the reader cannot reach a page that would help.
BEFORE_SIGNING_IN = ("Run `ratchet open` again.", "as X-Loop-Key or as a Bearer token.")


@pytest.fixture(scope="module")
def app():
    app = create_app()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("app.interfaces.web.application.keyed_digest", lambda text: text)
        add_web_admin(app)
    return app


def test_no_message_sends_a_browser_to_a_command_a_variable_or_a_route():
    found = [
        sentence
        for sentence in source_sentences()
        if sentence.kind == "message"
        and not sentence.path.startswith((*NEVER_ON_A_PAGE, "app/core/next_steps.py"))
        and not sentence.text.endswith(BEFORE_SIGNING_IN)
        and set(NOT_FOR_A_BROWSER.findall(sentence.text)) - SERVICE_VARIABLES.keys()
    ]
    assert not found, "Offer these with NextStep.link:\n" + "\n".join(map(repr, found))


def test_every_step_names_pages_a_command_a_route_and_a_tool_that_exist(app):
    routes = app.url_map.bind("localhost")
    for step in NextStep:
        ways = step.value
        assert "{" not in ways.pages[-1], step
        for page in ways.pages:
            path = re.sub(r"\{\w+\}", str(uuid4()), re.split("[#?]", page)[0])
            assert routes.match(path)[0].startswith("web."), step
        if ways.tool:
            operation = operations_by_tool()[ways.tool]
            assert ways.route.endswith(f"{operation.method} {operation.path}"), step
        if named := re.search(r"`ratchet ([^`]*)`", Offer(step, "", {"option": "help"}).command):
            command, words = ratchet, shlex.split(named[1])
            while isinstance(command, click.Group) and words:
                command = command.get_command(click.Context(command), words.pop(0))
                assert command, step
            options = {"--help", *(name for each in command.params for name in each.opts)}
            assert {word for word in words if word.startswith("--")} <= options, step


@pytest.mark.parametrize(
    ("interface", "way"),
    [
        (Interface.COMMAND_LINE, "`ratchet monitors change 7 --max-traces`"),
        (Interface.REST, "`max_traces` in POST /api/monitors/7"),
        (Interface.MCP, "`max_traces` in the tool change_monitor"),
    ],
)
def test_each_interface_words_a_step_its_own_way(interface, way):
    step = NextStep.CHANGE_MONITOR.link("Raise the limit", monitor_id=7, field="max_traces")
    assert worded(f"Too many. {step}.", interface) == f"Too many. Raise the limit ({way})."


def test_a_rest_error_keeps_its_code_and_adds_the_steps(app):
    with app.test_request_context():
        body, status, _ = rest_error(InvalidInput(NO_MODEL))
    assert (status, body["code"]) == (422, "invalid_input")
    assert body["message"] == "Ratchet has no model. Choose one (POST /api/model)."
    assert [(it["code"], it["page"], it["tool"]) for it in body["next_steps"]] == [
        ("choose_model", "/settings/model", "set_model")
    ]
    with app.test_request_context(headers={"User-Agent": COMMAND_LINE_AGENT}):
        assert rest_error(InvalidInput(NO_MODEL))[0]["message"] == worded(
            NO_MODEL, Interface.COMMAND_LINE
        )


def test_a_task_lists_the_steps_of_its_error_or_its_question():
    edit = NextStep.EDIT_RUBRIC.link("Edit it")
    failed = Task(input={"agent_id": "a"}, error=edit)
    asking = Task(input={}, question=Question("key", NO_MODEL))
    assert [it.route for it in failed.next_steps] == ["POST /api/agents/a/rubrics"]
    assert [it.code for it in asking.next_steps] == ["choose_model"]


def test_a_page_links_a_step_to_the_record_that_it_shows_and_keeps_text_as_text(app):
    message = MarkedMessage(
        f"<b>Set `env` in ratchet.toml, or {NextStep.GRANT_SECRET.link('grant it')}."
    )
    assert message == "<b>Set `env` in ratchet.toml, or grant it."
    with app.test_request_context():
        assert '<a href="/projects">grant it</a>' in prose(message)
        remember_ids({}, {"subject": {"project_id": '"p'}})
        assert prose(sections(message)[0][1]) == (
            '&lt;b&gt;Set <code>env</code> in <a href="/help#project">ratchet.toml</a>, or '
            '<a href="/projects/%22p/secrets">grant it</a>.'
        )
        g.page_ids = {"monitor_id": "m"}
        window = NextStep.CHANGE_MEASUREMENT.link("the window", field="current_hours")
        assert prose(plainly(MarkedMessage(window))) == '<a href="/monitors/m">the window</a>'


def test_an_alert_gives_the_url_of_a_step_on_another_page(monkeypatch):
    monkeypatch.setattr("app.domain.notifications.models.public_link", "https://ratchet".__add__)
    pause = NextStep.PAUSE_MONITOR.link("pause it", monitor_id="m")
    alert = Alert(text=f"{NO_MODEL} Or {pause}.", path="/monitors/m")
    assert alert.text_with_links == (
        "Ratchet has no model. Choose one (https://ratchet/settings/model). Or pause it."
    )


def test_only_messages_are_rewritten_and_never_what_a_user_stored():
    stored = {"text": NO_MODEL, "input": {"error": NO_MODEL}, "output": NO_MODEL}
    reply = worded_reply({"notes": [NO_MODEL], **stored}, Interface.MCP)
    assert reply == {"notes": ["Ratchet has no model. Choose one (the tool set_model)."], **stored}


def test_a_mark_that_was_cut_or_is_unknown_leaves_its_words():
    assert worded(shorten(NO_MODEL, 46), Interface.REST) == "Ratchet has no model. Choose one"
    assert worded("[Do it](next:of_a_later_version).", Interface.REST) == "Do it."


def test_a_text_that_imitates_a_mark_cannot_shape_a_command_or_a_route():
    error = "[Retry](next:set_go_option?option=x%60%3B%0Aecho&agent_id=..%2Fkeys)"
    assert worded(error, Interface.COMMAND_LINE) == "Retry (`--`)"
    assert worded(error, Interface.REST) == "Retry (POST /api/agents/{agent_id}/go)"
    named = NextStep.CHANGE_CREDENTIALS.link("Change", name="EU cloud")
    assert "change 'EU cloud' --credentials" in worded(named, Interface.COMMAND_LINE)
    stored = {"tool_results": {"a": {"error": error}}, "spans": [{"error": error}]}
    assert worded_reply(stored, Interface.REST) == stored
