"""Where a model can be called."""

from dataclasses import dataclass, field

OPENAI_URL = "https://api.openai.com/v1"


@dataclass(frozen=True)
class Endpoint:
    model: str
    url: str
    key: str | None = field(repr=False)
    local: bool = False

    @property
    def sdk_key(self) -> str:
        """The OpenAI SDK insists on a key, also for a server that needs none."""
        return self.key or "none"
