"""Routes a support ticket with Pydantic AI. Usage: python dispatch.py TICKET"""

import re
import sys

from pydantic_ai import Agent, TextOutput

QUEUES = ("delivery", "login", "malfunction", "payment", "return", "sales")


def named_queue(reply: str) -> str:
    """Models like to add words around the answer, so take the first queue that is named."""
    named = re.search("|".join(QUEUES), reply.lower())
    return named.group() if named else "unassigned"


def make_dispatcher() -> Agent[None, str]:
    return Agent(
        "openai-chat:gpt-5.4-mini",
        name="dispatcher",
        instructions=(
            "You route support tickets. Choose one queue: delivery, login, malfunction, payment, "
            "return or sales. Reply with the name of the queue only."
        ),
        output_type=TextOutput(named_queue),
        model_settings={"temperature": 0, "max_tokens": 12},
    )


if __name__ == "__main__":
    print(make_dispatcher().run_sync(sys.argv[1]).output)
