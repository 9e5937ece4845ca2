"""Which traces are an agent's. A selector is a query, so a change to it applies to old traces."""

from dataclasses import dataclass, field
from typing import Any, Literal, Self

from sqlalchemy import ColumnElement, SQLColumnExpression, and_, false, func

from app.core.database import Json
from app.domain.traces.models import Trace

Identity = Literal["environment", "release", "revision"]
IDENTITIES: tuple[Identity, ...] = ("environment", "release", "revision")


@dataclass(frozen=True)
class Selector:
    """A trace must meet every condition that is given. Without any, none is selected."""

    service: str | None = None
    # The root span's name.
    name: str | None = None
    # An agent that any of its spans names.
    agent: str | None = None
    # Of the root, its resource or its metadata.
    attributes: dict[str, str] = field(default_factory=dict)
    environment_attribute: str | None = None
    release_attribute: str | None = None
    revision_attribute: str | None = None

    @classmethod
    def of(cls, stored: Json | None) -> Self:
        """From Agent.selector, or whatever else SelectorSchema has loaded."""
        return cls(**stored or {})

    def condition(self) -> ColumnElement[bool]:
        """For a query on Trace. It does not name the project."""
        conditions = [label(name) == value for name, value in self.attributes.items()]
        if self.service:
            conditions.append(Trace.service == self.service)
        if self.name:
            conditions.append(Trace.name == self.name)
        if self.agent:
            conditions.append(Trace.agents.bool_op("@>")([self.agent]))
        return and_(*conditions) if conditions else false()

    def matches(self, trace: Trace) -> bool:
        """The same as `condition`, for a trace in hand."""
        checks = [_label_of(trace, name) == value for name, value in self.attributes.items()]
        if self.service:
            checks.append(trace.service == self.service)
        if self.name:
            checks.append(trace.name == self.name)
        if self.agent:
            checks.append(self.agent in trace.agents)
        return bool(checks) and all(checks)

    def column(self, what: Identity) -> SQLColumnExpression[Any]:
        """Where the selector names an attribute, a trace without it has no such value."""
        name = getattr(self, f"{what}_attribute")
        return label(name) if name else getattr(Trace, what)

    def value(self, what: Identity, trace: Trace) -> str | None:
        """The same as `column`, for a trace in hand."""
        name = getattr(self, f"{what}_attribute")
        return _label_of(trace, name) if name else getattr(trace, what)


def label(name: str) -> ColumnElement[Any]:
    return func.coalesce(Trace.labels[name].astext, Trace.labels[f"metadata.{name}"].astext)


def _label_of(trace: Trace, name: str) -> str | None:
    return trace.labels.get(name) or trace.labels.get(f"metadata.{name}")
