"""Whether tau-bench's conversations become cases that replay with every tool call and result.

python -m benchmarks.replay PATH/historical_trajectories/gpt-4o-airline.json

The file is imported and made into cases through the command line. Each case is then replayed with
a changed prompt, over HTTP, against a scripted model that repeats the file's replies.
"""

import argparse
import json
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from sqlalchemy import create_engine, select
from sqlalchemy.orm import Session

from app.conversations import ToolCall
from app.core.model_names import ModelName
from app.domain.datasets import Case
from app.domain.execution.replay import Replay
from app.domain.execution.substitution import substitutions
from app.integrations.brains import HostedAccess, ModelClient
from app.slots import SlotRole, Template
from app.stack import postgres
from benchmarks.scratch import scratch_home
from tests.support.scripted_model import ScriptedModel

Chat = list[dict[str, Any]]
_ADDED = "\nAnswer in plain words."


def stored_cases(file: Path) -> list[Case]:
    with scratch_home() as scratch:
        scratch.ratchet("up")
        scratch.ratchet("traces", "import", file)
        scratch.ratchet("agents", "add", "airline", "--selector", '{"name": "conversation"}')
        print(scratch.ratchet("datasets", "from-traces", "airline"))
        sockets = json.loads((scratch.home / "stack.json").read_text())["sockets"]
        url = postgres.url(Path(sockets)).replace("postgresql:", "postgresql+psycopg:")
        with Session(create_engine(url)) as session:
            return list(session.scalars(select(Case)))


def calls_of(message: dict[str, Any]) -> list[ToolCall]:
    functions = [call["function"] for call in message.get("tool_calls") or ()]
    return [ToolCall(it["name"], json.loads(it["arguments"])) for it in functions]


def answered_part(chat: Chat) -> Chat:
    """Without a last message of the user, to which the recording has no reply."""
    return chat[:-1] if chat[-1]["role"] == "user" else chat


def replies_of(chat: Chat) -> Iterator[Any]:
    yield from (calls_of(it) or it["content"] for it in chat if it["role"] == "assistant")
    # Some conversations end with a tool's result, after which a model is asked once more.
    yield "Goodbye."


def replayed(case: Case, chat: Chat, model: ScriptedModel, client: ModelClient) -> Counter[str]:
    replies, prompt = replies_of(chat), chat[0]["content"]
    model.script, model.requests = lambda _: next(replies), []
    changes = substitutions("wiki", Template(prompt), prompt, prompt.strip() + _ADDED, SlotRole())
    rollout = Replay(
        case, changes, "scripted", lambda messages, tools: client.ask(messages, 0, 60, 1000, tools)
    ).run()
    calls = [(it.name, it.arguments) for message in chat for it in calls_of(message)]
    results = [it["content"] for it in chat if it["role"] == "tool"]
    made = [((use.name, use.arguments), use.result) for use in rollout.tool_calls]
    recorded = list(zip(calls, results, strict=True))
    # What the model was really sent, after its instructions.
    sent = [
        it["content"] for it in model.requests[-1]["messages"] if it["role"] in ("user", "tool")
    ]
    wanted = [it["content"] for it in chat if it["role"] in ("user", "tool")]
    return Counter(
        {
            "conversations replayed": 1,
            "with every call and result": made == recorded,
            "with every turn and result sent to the model": sent == wanted,
            "with the changed prompt in every request": all(
                _ADDED in request["messages"][0]["content"] for request in model.requests
            ),
            "tool calls in the file": len(recorded),
            "tool calls reproduced": sum(a == b for a, b in zip(made, recorded, strict=False)),
        }
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("file", type=Path)
    file = parser.parse_args().file
    chats = [answered_part(row["traj"]) for row in json.loads(file.read_text())]
    cases = {json.dumps(case.turns or [case.input]): case for case in stored_cases(file)}
    model, totals = ScriptedModel(), Counter({"conversations in the file": len(chats)})
    client = ModelClient(HostedAccess(model.url, None).endpoint(ModelName.parse("openai:scripted")))
    for chat in chats:
        if case := cases.get(json.dumps([it["content"] for it in chat if it["role"] == "user"])):
            totals.update(replayed(case, chat, model, client))
    model.close()
    for name, count in totals.items():
        print(f"{count:>6,} {name}")
    is_whole = len({count for name, count in totals.items() if not name.startswith("tool")}) == 1
    raise SystemExit(0 if is_whole else 1)


if __name__ == "__main__":
    main()
