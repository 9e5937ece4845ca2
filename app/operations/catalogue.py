"""All operations, by topic."""

from app.operations import access, agents, datasets, improvements, projects, service, tasks
from app.operations.operation import Operation


def operations_by_topic() -> dict[str, list[Operation]]:
    return {
        module.__name__.rpartition(".")[2]: [
            member for member in vars(module).values() if isinstance(member, Operation)
        ]
        for module in (projects, agents, datasets, tasks, improvements, access, service)
    }
