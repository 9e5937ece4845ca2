"""Dataclasses as the JSON that Postgres stores."""

from dataclasses import dataclass
from typing import Any
from uuid import UUID, uuid4

from app.core.typed_json import from_json, to_json


@dataclass(frozen=True)
class Stored:
    id: UUID
    arguments: dict[str, Any]


def test_half_a_character_in_a_key_is_replaced_like_one_in_a_value():
    given = Stored(uuid4(), {"a\ud83d": {"b\ud83d": "c\ud83d"}})

    read = from_json(to_json(given, Stored), Stored)

    assert read == Stored(given.id, {"a\ufffd": {"b\ufffd": "c\ufffd"}})
