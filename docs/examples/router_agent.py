"""A ticket router in the approval loop. It needs only Python's standard library.

RATCHET_URL and RATCHET_KEY say where its prompt comes from and its rewards go.
OPENAI_BASE_URL, OPENAI_MODEL and OPENAI_API_KEY name the model that it runs on.
"""

import json
import os
import sys
from http.client import HTTPException
from pathlib import Path
from typing import Any
from urllib.error import HTTPError
from urllib.request import Request, urlopen

AGENT = "router"
RATCHET_URL = os.environ.get("RATCHET_URL", "http://127.0.0.1:8321").rstrip("/")
RATCHET_KEY = {"X-Loop-Key": os.environ.get("RATCHET_KEY", "")}
LAST_PROMPT = Path(f".{AGENT}-prompt.json")
NO_ANSWER = (OSError, HTTPException, ValueError)

# Stands in for real traffic, and for the person who says where each ticket belonged.
TICKETS = {
    "I was charged twice this month.": "billing",
    "Please send me last year's invoices.": "billing",
    "My card was declined at renewal.": "billing",
    "The app crashes when I open a report.": "technical",
    "I get error 500 after logging in.": "technical",
    "Exports have stopped working.": "technical",
    "Where is my parcel?": "shipping",
    "The box arrived empty.": "shipping",
}


def call(url: str, headers: dict[str, str], body: Any = None, seconds: int = 5) -> tuple[Any, str]:
    """The reply and its ETag."""
    data = None if body is None else json.dumps(body).encode()
    request = Request(url, data, {"Content-Type": "application/json", **headers})
    with urlopen(request, timeout=seconds) as reply:
        return json.load(reply), reply.headers.get("ETag", "")


def fetch_prompt() -> dict[str, Any]:
    """The active prompt, or the last one where Ratchet is down or has no newer one."""
    last = json.loads(LAST_PROMPT.read_text()) if LAST_PROMPT.exists() else {}
    known = {"If-None-Match": last["etag"]} if last else {}
    try:
        prompt, etag = call(f"{RATCHET_URL}/api/prompts/{AGENT}", RATCHET_KEY | known)
    except NO_ANSWER as error:
        if not last:
            sys.exit(f"Ratchet gave no prompt ({error}), and none was kept from an earlier start.")
        if not (isinstance(error, HTTPError) and error.code == 304):
            print(f"Ratchet gave no prompt ({error}), so the last one is used.", file=sys.stderr)
        return last
    # Replaced whole, so that a crash leaves no half of it.
    written = LAST_PROMPT.with_suffix(f".{os.getpid()}")
    written.write_text(json.dumps({**prompt, "etag": etag}))
    written.replace(LAST_PROMPT)
    return prompt


def route(prompt: str, ticket: str) -> str:
    request = {
        "model": os.environ.get("OPENAI_MODEL", "gpt-5.4-mini"),
        "messages": [{"role": "user", "content": prompt.replace("{ticket}", ticket)}],
        "max_completion_tokens": 12,
    }
    key = {"Authorization": f"Bearer {os.environ.get('OPENAI_API_KEY', 'none')}"}
    reply, _ = call(f"{os.environ['OPENAI_BASE_URL']}/chat/completions", key, request, seconds=60)
    return reply["choices"][0]["message"]["content"].strip()


def handle(prompt: dict[str, Any], ticket: str, queue: str) -> dict[str, Any]:
    """One run, as an event. The brain reads `input` and `output`, so they say what went wrong."""
    event = {"agent": AGENT, "prompt_revision": prompt["revision"], "input": ticket}
    try:
        answer = route(prompt["text"], ticket)
    except NO_ANSWER as error:
        return {**event, "error": f"The model did not answer: {error}"}
    is_right = answer.lower().strip(".") == queue
    output = {"answer": answer, "right_answer": queue}
    return {**event, "error": False, "output": output, "reward": 1.0 if is_right else 0.0}


def main() -> None:
    if "OPENAI_BASE_URL" not in os.environ:
        sys.exit("Set OPENAI_BASE_URL to an OpenAI-compatible endpoint, ending in /v1.")
    prompt = fetch_prompt()
    events = [handle(prompt, ticket, queue) for ticket, queue in TICKETS.items()]
    right = sum(event.get("reward") == 1 for event in events)
    print(f"Prompt version {prompt['version']}: {right} of {len(events)} tickets routed correctly.")
    try:
        call(f"{RATCHET_URL}/api/events", RATCHET_KEY, events)
    except NO_ANSWER as error:
        print(f"The rewards were not reported ({error}).", file=sys.stderr)


if __name__ == "__main__":
    main()
