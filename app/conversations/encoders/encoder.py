"""What every wire format's encoder does, and the parts that they share.

An item is one element of a request's history. An entry is one tool call or one result, which some
formats write as an item and others inside one.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass
from typing import Any

from app.conversations.formats.fields import JsonObject, object_at, objects
from app.conversations.messages import ChatMessage, ToolCall, count

# Chooses tools by their names.
ToolFilter = Callable[[str], bool]
# What `forced_tool` gives for a request that demands a call of any of its tools.
ANY_TOOL = "*"


@dataclass(frozen=True)
class AnsweredCall:
    """A tool call of a reply, with the result that the model is to get."""

    call: ToolCall
    result: str
    is_error: bool
    # Its place among the reply's calls, and its entry as the provider wrote it.
    position: int = 0
    entry: JsonObject | None = None

    def repeated(self, key: str) -> JsonObject:
        """Return a field of the call's entry that its result must repeat, if it has that."""
        return {key: value} if (value := object_at(self.entry).get(key)) else {}


@dataclass(frozen=True)
class EntryList:
    """The list in which a turn's calls or results stand, from `start` on."""

    entries: list[Any]
    start: int = 0


class Encoder(ABC):
    """Adds tool turns to one wire format's requests, and takes tool calls out of its replies."""

    history_key = "messages"

    @abstractmethod
    def read(self, item: JsonObject) -> Sequence[ChatMessage]:
        """Decode one item."""

    @abstractmethod
    def turn(self, events: Sequence[JsonObject]) -> list[JsonObject]:
        """Return a reply as items of a later request, with its reasoning and signatures."""

    @abstractmethod
    def read_call(self, entry: JsonObject) -> ToolCall | None:
        """Decode an entry if it is a call that the application would run."""

    @abstractmethod
    def is_result(self, entry: JsonObject) -> bool:
        """Return whether an entry is a tool's result."""

    @abstractmethod
    def call_entry(self, call: ToolCall) -> JsonObject:
        """Encode a call."""

    @abstractmethod
    def result_entry(self, answered: AnsweredCall) -> JsonObject:
        """Encode a result."""

    @abstractmethod
    def call_items(self, entries: list[JsonObject]) -> list[JsonObject]:
        """Return an assistant's turn that makes these calls."""

    @abstractmethod
    def result_items(self, entries: list[JsonObject]) -> list[JsonObject]:
        """Return the turn that gives these results."""

    @abstractmethod
    def call_list(self, items: list[JsonObject], at: int) -> EntryList:
        """Return where the calls stand of the turn that starts at this item."""

    @abstractmethod
    def result_list(self, items: list[JsonObject], at: int) -> EntryList:
        """Return where the results of that turn's calls stand."""

    @abstractmethod
    def remove_calls(self, events: Sequence[JsonObject], is_removed: ToolFilter) -> None:
        """Take the calls of these tools out of a reply's events, in all its choices."""

    @abstractmethod
    def forced_tool(self, body: JsonObject) -> str | None:
        """Return the tool that a request demands a call of, ANY_TOOL, or None."""

    @abstractmethod
    def unforced(self, body: JsonObject) -> JsonObject:
        """Return a request that leaves it to the model whether to call a tool."""

    def unanswerable(self, events: Sequence[JsonObject]) -> list[str]:
        """Return the tools that a reply calls in a form for which no result can be encoded."""
        return []

    def history(self, body: JsonObject) -> list[JsonObject]:
        """Return a copy of a request's items."""
        given = body.get(self.history_key)
        return deepcopy(objects(given if isinstance(given, list) else [given]))

    def with_history(self, body: JsonObject, items: list[JsonObject]) -> JsonObject:
        """Return the request with these items."""
        return {**body, self.history_key: items}

    def continued(
        self,
        body: JsonObject,
        events: Sequence[JsonObject],
        turn: list[JsonObject],
        results: list[JsonObject],
    ) -> JsonObject:
        """Return the request that follows a reply and the results of its calls."""
        return self.with_history(body, [*self.history(body), *turn, *results])

    def lone_entry(self, answered: AnsweredCall) -> JsonObject:
        """Encode a call that goes back without the rest of its turn, on which it may not depend."""
        return self.call_entry(answered.call)

    def add_results(self, items: list[JsonObject], at: int, entries: list[JsonObject]) -> None:
        """Put results before the one in this item."""
        items[at:at] = entries

    def calls(self, turn: list[JsonObject]) -> list[tuple[ToolCall, JsonObject]]:
        """Return a turn's calls, each with its entry."""
        entries = objects(self.call_list(turn, 0).entries) if turn else []
        return [(call, entry) for entry in entries if (call := self.read_call(entry))]

    def mend_arguments(self, call: ToolCall, entry: JsonObject) -> None:
        """Empty arguments that are no JSON object, since servers refuse them in a history."""
        if not isinstance(call.arguments, dict) and not self.takes_text(entry):
            entry.update(self.call_entry(call))

    def takes_text(self, entry: JsonObject) -> bool:
        """Return whether a call is of a tool whose input is free text, as OpenAI's custom ones."""
        return "custom" in str(entry.get("type"))

    def usage_in(self, event: JsonObject) -> list[JsonObject]:
        """Return the objects of an event that hold counts of tokens."""
        holders = (event, object_at(event, "message"), object_at(event, "response"))
        return [object_at(holder, "usage") for holder in holders]

    def add_usage(self, events: Sequence[JsonObject], earlier: Sequence[JsonObject]) -> None:
        """Add the usage that an earlier reply's events report to that of this reply."""
        reported = {
            key: value
            for event in earlier
            for usage in self.usage_in(event)
            for key, value in usage.items()
            if value is not None
        }
        for usage in (usage for event in events for usage in self.usage_in(event)):
            _add_counts(usage, reported)


def _add_counts(counts: JsonObject, more: JsonObject) -> None:
    for key, value in counts.items():
        if isinstance(value, dict):
            _add_counts(value, object_at(more, key))
        elif count(value) is not None and count(more.get(key)) is not None:
            counts[key] = value + more[key]


def object_arguments(call: ToolCall) -> JsonObject:
    """Return a call's arguments, or none where they are no JSON object."""
    return object_at(call.arguments)


def remove_entries(holder: JsonObject, key: str, is_removed: Callable[[JsonObject], bool]) -> None:
    """Take entries out of the list under a key."""
    if isinstance(holder.get(key), list):
        holder[key] = [each for each in holder[key] if not is_removed(object_at(each))]


def remove_blocks(events: Sequence[JsonObject], key: str, removed: set[int | None]) -> None:
    """Empty the events of a stream's blocks with these numbers, and number the others anew."""
    numbers = [number for number in removed if number is not None]
    for event in events:
        if (number := count(event.get(key))) in numbers:
            event.clear()
        elif number is not None:
            event[key] = number - sum(each < number for each in numbers)


def first_choices(events: Sequence[JsonObject], key: str) -> Iterator[JsonObject]:
    """Yield the pieces of the first of the answers that a reply holds."""
    return (each for event in events for each in objects(event.get(key)) if not each.get("index"))
