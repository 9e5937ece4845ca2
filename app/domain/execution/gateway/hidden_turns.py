"""The tool turns that a program never saw, and their places in its later requests."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from app.conversations import (
    ENCODERS,
    AnsweredCall,
    ChatMessage,
    Encoder,
    EntryList,
    JsonObject,
    Role,
    ToolCall,
    WireFormat,
    string,
)
from app.core.text import digest


@dataclass(frozen=True)
class HiddenRound:
    """A reply that called only held tools."""

    # The reply and its results, in the format in which it came.
    items: list[JsonObject]
    calls: list[AnsweredCall]


@dataclass
class Continuation:
    """How far the gateway has come with one request of a program."""

    # What to send next.
    body: JsonObject
    rounds: list[HiddenRound] = field(default_factory=list)
    # The events of each round's reply, for their usage.
    replies: list[list[JsonObject]] = field(default_factory=list)


@dataclass(frozen=True)
class _ShownReply:
    """A reply that the program got, with what was kept from it."""

    api: WireFormat
    rounds: list[HiddenRound]
    # The held calls that were taken out of it.
    removed: list[AnsweredCall]
    items: list[JsonObject]
    calls: list[ToolCall]
    text: str
    # The user's last message before it.
    asked: str
    # How many earlier replies of the same conversation look like it.
    repeats: int = 0


class HiddenTurns:
    """The hidden turns of one case, through all its turns. Any thread may use it."""

    def __init__(self) -> None:
        self._shown: list[_ShownReply] = []
        self._interrupted: dict[str, Continuation] = {}
        self._lock = threading.Lock()

    @property
    def is_empty(self) -> bool:
        """Whether nothing has been hidden."""
        return not self._shown

    def begin(self, api: WireFormat, body: JsonObject) -> Continuation:
        """Start on a request. One that is sent again after a failure goes on where that stopped."""
        with self._lock:
            return self._interrupted.pop(digest(body), None) or Continuation(
                _restored(api, body, self._shown)
            )

    def interrupt(self, body: JsonObject, continuation: Continuation) -> None:
        """Keep a failed request's rounds, so that a retry does not make their calls again."""
        if continuation.rounds:
            with self._lock:
                self._interrupted[digest(body)] = continuation

    def remember(
        self,
        api: WireFormat,
        body: JsonObject,
        rounds: list[HiddenRound],
        removed: list[AnsweredCall],
        turn: list[JsonObject],
    ) -> None:
        """Keep what was hidden before, and taken out of, the turn that answers a request."""
        encoder = ENCODERS[api]
        said = [encoder.read(item) for item in encoder.history(body)]
        asked = [each.text for item in said for each in item if each.role is Role.USER]
        text = "".join(each.text for item in turn for each in encoder.read(item))
        calls = [call for call, _ in encoder.calls(turn)]
        shown = _ShownReply(api, rounds, removed, turn, calls, text, "".join(asked[-1:]))
        with self._lock:
            self._shown.append(replace(shown, repeats=len(_lookalikes(said, shown))))


def _restored(api: WireFormat, body: JsonObject, replies: Sequence[_ShownReply]) -> JsonObject:
    """Return the request as it would be if the program had run the held tools."""
    encoder = ENCODERS[api]
    known = {string(item.get("id")): item for each in replies for item in each.items}
    items = [
        known.get(string(item.get("id")), item) if item.get("type") == "item_reference" else item
        for item in (encoder.history(body) if replies else ())
    ]
    is_changed = False
    for shown in replies:
        is_changed |= _restore(api, items, shown)
    return encoder.with_history(body, items) if is_changed else body


def _restore(api: WireFormat, items: list[JsonObject], shown: _ShownReply) -> bool:
    encoder = ENCODERS[api]
    said = [encoder.read(item) for item in items]
    is_same_format = api is shown.api
    removed = shown.removed if is_same_format else _translated(shown.removed)
    at = _place_of(said, shown)
    if at is None and (answer := _first_result(said, shown)) is not None:
        # The server keeps the history, and waits for the results of the held calls too.
        encoder.add_results(items, answer, [encoder.result_entry(each) for each in removed])
        return bool(removed)
    if at is not None and _merge(encoder, items, at, removed, len(shown.calls)):
        removed = []
    if at is None and (at := _quotation_of(said, shown)) is None:
        return False
    while at and _is_part_of(said[at - 1], shown):
        at -= 1
    hidden = [
        item
        for each in shown.rounds
        for item in (each.items if is_same_format else _round(encoder, _translated(each.calls)))
    ]
    items[at:at] = [*hidden, *_round(encoder, removed)]
    return True


def _place_of(said: Sequence[Sequence[ChatMessage]], shown: _ShownReply) -> int | None:
    """Return the item at which a history has this reply: by a call's id, or else by its looks."""
    ids = {call.id for call in shown.calls if call.id}
    with_id = [
        index
        for index, item in enumerate(said)
        if any(call.id in ids for each in item for call in each.tool_calls)
    ]
    alike = _lookalikes(said, shown)
    # Some servers give the same id in every reply.
    places = with_id if len(with_id) == 1 and not shown.repeats else alike[shown.repeats :]
    return next(iter(places or with_id[-1:]), None)


def _lookalikes(said: Sequence[Sequence[ChatMessage]], shown: _ShownReply) -> list[int]:
    if shown.calls:
        first = shown.calls[0]
        return [
            index
            for index, item in enumerate(said)
            for each in item
            if any(
                (it.name, it.arguments) == (first.name, first.arguments) for it in each.tool_calls
            )
        ]
    wanted = _letters(shown.text)
    return [index for index in range(len(said)) if wanted and _starts_text(said[index:], wanted)]


def _starts_text(said: Sequence[Sequence[ChatMessage]], wanted: str) -> bool:
    """Return whether these items start with the text. A history may keep a stream's pieces."""
    for item in said:
        piece = _letters("".join(each.text for each in item if each.role is Role.ASSISTANT))
        if not piece or not wanted.startswith(piece):
            return False
        if not (wanted := wanted.removeprefix(piece)):
            return True
    return False


def _is_part_of(item: Sequence[ChatMessage], shown: _ShownReply) -> bool:
    """Return whether an item is the reply's reasoning or text, where each is an item."""
    return bool(item) and all(
        each.role is Role.ASSISTANT and not each.tool_calls and each.text in shown.text
        for each in item
    )


def _first_result(said: Sequence[Sequence[ChatMessage]], shown: _ShownReply) -> int | None:
    ids = {call.id for call in shown.calls if call.id}
    answers = (i for i, item in enumerate(said) if any(each.tool_call_id in ids for each in item))
    return next(answers, None)


def _quotation_of(said: Sequence[Sequence[ChatMessage]], shown: _ShownReply) -> int | None:
    """Return the item that retells the reply, as some frameworks do after a handoff.

    Another agent that is only given the reply as its input is in another conversation.
    """
    mark = shown.calls[0].name if shown.calls else shown.text.strip()
    was_asked = False
    for index, item in enumerate(said):
        for each in item:
            is_retold = each.role is Role.ASSISTANT and bool(shown.calls)
            if mark and mark in each.text and (is_retold or (was_asked and each.role is Role.USER)):
                return index
            was_asked |= each.role is Role.USER and each.text == shown.asked
    return None


def _merge(
    encoder: Encoder, items: list[JsonObject], at: int, removed: list[AnsweredCall], others: int
) -> bool:
    """Put calls back among the other calls of their turn, and their results among those results."""
    calls, results = encoder.call_list(items, at), encoder.result_list(items, at)

    def places(among: EntryList, is_call: bool) -> list[int]:
        return [
            index
            for index, entry in enumerate(among.entries)
            if index >= among.start
            and isinstance(entry, dict)
            and (encoder.read_call(entry) if is_call else encoder.is_result(entry))
        ]

    if not (places(calls, True) and places(results, False)):
        return False
    for count, each in enumerate(removed, others):
        made = each.entry or encoder.call_entry(each.call)
        for among, entry in ((results, encoder.result_entry(each)), (calls, made)):
            taken = places(among, entry is made)[:count]
            index = taken[each.position] if each.position < len(taken) else taken[-1] + 1
            among.entries.insert(index, entry)
    return True


def _round(encoder: Encoder, calls: list[AnsweredCall]) -> list[JsonObject]:
    if not calls:
        return []
    return [
        *encoder.call_items([encoder.lone_entry(each) for each in calls]),
        *encoder.result_items([encoder.result_entry(each) for each in calls]),
    ]


def _translated(calls: list[AnsweredCall]) -> list[AnsweredCall]:
    """Return the calls without their own format's entries, and with the ids that others need."""
    return [
        replace(each, entry=None, call=replace(each.call, id=each.call.id or f"call_{id(each):x}"))
        for each in calls
    ]


def _letters(text: str) -> str:
    return "".join(text.split())
