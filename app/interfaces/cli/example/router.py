"""Routes support tickets to a queue. Reads one JSON ticket a line, and answers each."""

import json
import os
import re
import sys
from copy import deepcopy
from pathlib import Path

import openai

QUEUES = ("delivery", "login", "malfunction", "payment", "return", "sales")
MESSAGES = json.loads((Path(__file__).parent / "prompts" / "router.json").read_text("utf-8"))
PASSING_ERRORS = (openai.APIConnectionError, openai.RateLimitError, openai.InternalServerError)


def route(client: openai.OpenAI, ticket: str) -> str:
    messages = deepcopy(MESSAGES)
    messages[-1]["content"] = messages[-1]["content"].replace("{ticket}", ticket)
    completion = client.chat.completions.create(
        model=os.environ["OPENAI_MODEL"],
        messages=messages,
        temperature=0,
        max_completion_tokens=12,
    )
    reply = (completion.choices[0].message.content or "").lower()
    # Models like to add words around the answer, so take the first queue that is named.
    named = re.search("|".join(QUEUES), reply)
    return named.group() if named else reply.strip()


def main() -> None:
    client = openai.OpenAI()
    for line in sys.stdin:
        ticket = json.loads(line)
        try:
            answer: dict[str, object] = {"output": route(client, ticket["input"])}
        except openai.OpenAIError as error:
            answer = {"error": str(error), "retryable": isinstance(error, PASSING_ERRORS)}
        print(json.dumps({"id": ticket["id"], **answer}), flush=True)


if __name__ == "__main__":
    main()
