"""Agents that CrewAI's agents.yaml declares, and no code that was found refers to."""

from collections.abc import Iterator

from app.scanner.found import FoundAgent
from app.scanner.prompts.in_files import prompts_in
from app.scanner.resolution.documents import Documents
from app.scanner.resolution.resolver import Resolver
from app.scanner.resolution.values import Document
from app.slots import entries_of, join_keys, key_lines, split_address

_FILES = ("agents.yaml", "agents.yml")
_REQUIRED = {"role", "goal", "backstory"}


def yaml_agents(resolver: Resolver, detected: list[FoundAgent]) -> Iterator[FoundAgent]:
    used = {split_address(site.slot) for agent in detected for site in agent.prompts}
    for path in sorted(path for name in _FILES for path in resolver.codebase.by_name.get(name, [])):
        with resolver.codebase.going_on_after(path):
            yield from _unused_entries(resolver.documents, path, used)


def _unused_entries(
    documents: Documents, path: str, used: set[tuple[str, str]]
) -> Iterator[FoundAgent]:
    unused = {
        name: entry
        for name, entry in entries_of(documents.data(path)).items()
        if entries_of(entry).keys() >= _REQUIRED
        and not any((path, join_keys((name, key))) in used for key in _REQUIRED)
    }
    lines = key_lines(documents.content(path), path) if unused else {}
    for name, entry in unused.items():
        prompts = [site for site, _ in prompts_in(documents, Document(path, (name,)), [])]
        model = entry.get("llm") if isinstance(entry.get("llm"), str) else None
        line = lines.get(name, 1)
        yield FoundAgent(name, path, line, "crewai", name, prompts, model, package="crewai")
