"""Pages, help, messages and the manual use one word for each thing."""

import re

import pytest

from tests.support.wording import ROOT, source_sentences

# By the word to use: those that it replaces. Public names that hold them are written as code.
RETIRED = {
    "Ratchet's model": r"brains?",
    "holdout": r"sealed|held[- ]out|unseen cases?",
    "run, or settling time": r"rollouts?",
    "the agent's settings": r"bindings?",
    "pull": r"acquisitions?",
    "check": r"observations?|analy[sz]e now",
    "storage budget": r"evidence budgets?",
    "Go": r"optimi[sz]ations?",
    "web admin": r"dashboards?",
}
_ANY_RETIRED = re.compile(
    rf"(?<![\w/.#{{-])(?:{'|'.join(RETIRED.values())})(?![\w/=-]|\.\w)", re.IGNORECASE
)
_CODE = re.compile(r"```.*?```|`[^`]*`|<code>.*?</code>|\]\([^)]*\)", re.DOTALL)
_JINJA = re.compile(r"\{#.*?#\}|\{[{%].*?[}%]\}", re.DOTALL)
# They read other products' formats, which have words of their own.
FOREIGN = (
    "app/integrations/providers/",
    "app/integrations/trace_formats/",
    "app/integrations/case_files/",
)


def messages_and_help():
    for each in source_sentences():
        if not each.path.startswith(FOREIGN):
            yield f"{each.path}:{each.line}", each.text


def pages():
    for path in sorted((ROOT / "app/interfaces/web/templates").rglob("*.html")):
        yield str(path.relative_to(ROOT)), shown_by(path.read_text(encoding="utf-8"))


def manual():
    """The glossary and the pages for developers explain the names in the code."""
    for path in [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]:
        if path.name != "glossary.md" and path.parent.name != "developing":
            written = path.read_text(encoding="utf-8").partition("<!-- Generated")[0]
            yield str(path.relative_to(ROOT)), written


def shown_by(template):
    """Its text, and those strings in its expressions that are titles or sentences."""
    quoted = [
        text
        for expression in _JINJA.findall(template)
        if not expression.startswith("{#")
        for text in re.findall(r'"([^"]*)"', expression)
        if " " in text or text[:1].isupper()
    ]
    text = re.sub(r"<(?!/?code)[^>]*>", " ", _JINJA.sub(" ", template))
    return "\n".join([text, *quoted])


def retired_in(text):
    text = _CODE.sub(" ", text)
    return [text[max(it.start() - 40, 0) : it.end() + 30] for it in _ANY_RETIRED.finditer(text)]


@pytest.mark.parametrize("texts", [messages_and_help, pages, manual])
def test_no_retired_word_is_used(texts):
    found = [f"{place}: {passage!r}" for place, text in texts() for passage in retired_in(text)]
    assert not found, "\n".join([*found, f"The words to use: {RETIRED}"])


def test_words_are_found_in_text_and_not_in_names():
    assert retired_in(shown_by('{{ ui.card("Rollouts") }}'))
    assert retired_in(shown_by("<p>Ask the brain.</p>"))
    assert not retired_in(shown_by('<a href="/rollouts/{{ rollout.id }}">{{ f("brain.key") }}</a>'))
    assert not retired_in("Pass `--no-brain`, as [the page](a.md#rollouts) says of from-brain.")
