"""What the pages point at exists."""

import re
from importlib.util import find_spec

import click
import pytest

from app.config.reading import parse_config
from app.operations.catalogue import operations_by_topic
from tests.docs.pages import PAGES, ROOT, Page
from tests.docs.reference import commands

FOLDERS = ("app/", "workers/", "schemas/", "tests/", "docs/", "deploy/", "benchmarks/", ".ci/")
each_page = pytest.mark.parametrize("page", PAGES.values(), ids=PAGES)


def test_the_readme_leads_to_every_page():
    linked = {(ROOT / link).resolve() for link in PAGES["README"].links}
    assert [name for name, page in PAGES.items() if page.path.resolve() not in linked] == ["README"]


def test_no_two_pages_have_one_name():
    assert {page.path for page in PAGES.values()} >= set(ROOT.glob("docs/**/*.md"))


def test_pages_that_the_code_names_exist():
    sources = [ROOT / ".env.example", ROOT / "docker-compose.yml"]
    for pattern in ("app/**/*.py", "app/**/*.html", "workers/**/*.py", "benchmarks/*.py"):
        sources += ROOT.glob(pattern)
    text = "".join(each.read_text("utf-8") for each in sources)
    named = set(re.findall(r"\bdocs/[\w/-]+\.md", text))
    assert named
    assert [each for each in named if not (ROOT / each).exists()] == []


@pytest.mark.parametrize(
    "page", [*PAGES.values(), Page(ROOT / "CHANGELOG.md")], ids=lambda page: page.name
)
def test_links_and_anchors_lead_somewhere(page):
    for link in page.links:
        if not link.startswith("https://"):
            file, _, anchor = link.partition("#")
            target = page.path.parent / (file or page.path.name)
            assert target.exists(), link
            assert not anchor or anchor in Page(target).anchors, link


def test_toml_blocks_are_ratchet_toml():
    blocks = [block for page in PAGES.values() for block in page.blocks("toml")]
    assert blocks
    for block in blocks:
        assert parse_config(block.encode()), block


@each_page
def test_paths_modules_and_make_targets_exist(page):
    for text in [*page.code_spans, *page.commands]:
        for word in text.split():
            assert not word.startswith(FOLDERS) or any(ROOT.glob(word.rstrip("/"))), text
        for module in re.findall(r"python -m ([\w.]+\w)(?:\s|$)", text):
            assert find_spec(module), text
        for target in re.findall(r"^make ([a-z]+)", text):
            assert f"\n{target}:" in (ROOT / "Makefile").read_text(), text


@each_page
def test_commands_in_running_text_and_their_options_exist(page):
    known = commands()
    options = {
        words: {
            "--help",
            *(it for each in command.params for it in each.opts + each.secondary_opts),
        }
        for words, command in known.items()
    }
    sessions = re.findall(r"^\$ (.+)", "".join(page.blocks("console")), re.MULTILINE)
    for text in [*page.code_spans, *sessions]:
        if named := re.match(r"ratchet( [a-z][a-z-]*)+", text):
            words = tuple(named[0].split()[:3])
            if not isinstance(known.get(words[:2]), click.Group):
                words = words[:2]
            assert words in known, text
            assert set(re.findall(r"--[a-z-]+", text)) <= options[words], text
        elif text.startswith("--") and page.name not in ("benchmarks", "testing"):
            assert re.match(r"[a-z-]+", text)[0] in set().union(*options.values()), text


@each_page
def test_routes_in_running_text_exist(page):
    def shape(route):
        return re.sub(r"\{\w+\}", "{}", route)

    topics = operations_by_topic().values()
    routes = {shape(f"{each.method} {each.path}") for topic in topics for each in topic}
    for text in page.code_spans:
        if named := re.match(r"(GET|POST) /api/(?!public/|docs|openapi)[^?\s]+", text):
            assert shape(named[0]) in routes, text
