"""All operations, by topic."""

from importlib import import_module
from pkgutil import iter_modules

from app import operations
from app.operations.operation import Operation

# A topic is a public name: a tag in the OpenAPI spec, and a set of MCP tools. It is the name of a
# module of this package, unless that is listed here.
_TOPICS = {
    "access": ("sign_in",),
    "agents": ("agent_prompt",),
    "improvements": ("rollouts",),
    "model": ("model_choice",),
    "projects": ("secrets",),
}


def operations_by_topic() -> dict[str, list[Operation]]:
    topic_of = {module: topic for topic, modules in _TOPICS.items() for module in modules}
    topics: dict[str, list[Operation]] = {}
    for module in iter_modules(operations.__path__):
        members = vars(import_module(f"{operations.__name__}.{module.name}")).values()
        if found := [member for member in members if isinstance(member, Operation)]:
            topics.setdefault(topic_of.get(module.name, module.name), []).extend(found)
    return topics
