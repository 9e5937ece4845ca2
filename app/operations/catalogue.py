"""All operations, by topic."""

from importlib import import_module
from pkgutil import iter_modules

from app import operations
from app.operations.operation import Operation


def operations_by_topic() -> dict[str, list[Operation]]:
    """A topic is a module of this package."""
    topics = {}
    for module in iter_modules(operations.__path__):
        members = vars(import_module(f"{operations.__name__}.{module.name}")).values()
        if found := [member for member in members if isinstance(member, Operation)]:
            topics[module.name] = found
    return topics
