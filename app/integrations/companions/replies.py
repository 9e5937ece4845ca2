"""The replies that a companion service must give. Other fields are ignored."""

from typing import Annotated, Any, Generic, TypeVar

from pydantic import AfterValidator, AwareDatetime, BaseModel, Field, FiniteFloat, StrictBool

from app.core.text import storable

Item = TypeVar("Item")
_Text = Annotated[str, AfterValidator(storable)]
_Name = Annotated[_Text, Field(min_length=1, max_length=200)]
_Number = Annotated[FiniteFloat, Field(strict=True)]
_Count = Annotated[int, Field(ge=0, lt=2**31)]


class ReplyPage(BaseModel, Generic[Item]):
    """One page of a companion's list."""

    items: list[Item]
    next_cursor: str | None = None


class ReportedHealth(BaseModel):
    """An agent's health, as LEARN_URL reports it."""

    agent: _Name
    avg_reward: _Number | None
    error_rate: _Number | None
    status: str
    events: _Count | None = None
    rewards: _Count | None = None


class ReportedEvent(BaseModel):
    """One run of an agent, as TRACE_URL reports it."""

    agent: _Name
    reward: _Number | None = None
    error: StrictBool | str | None = None
    input: Any = None
    output: Any = None
    prompt_revision: str | None = None
    environment: str | None = None
    session_id: str | None = None
    # Without both, an event could not be copied once and at its own time.
    id: str
    occurred_at: AwareDatetime


class ReportedPrompt(BaseModel):
    """A version of a prompt, as PROMPTS_URL reports it."""

    text: _Text
    version: _Count
    revision: _Name
    activated_at: AwareDatetime | None = None
    activated_by: _Text | None = None
