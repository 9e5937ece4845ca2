"""Runs a LangGraph graph, or a LangChain agent or chain."""

from __future__ import annotations

import uuid
from types import ModuleType
from typing import Any

from .adapter import Adapter
from .conversation import CONVERSATION
from .inputs import as_messages, as_text, input_name, is_chat, is_history, split_input
from .values import Field, Unbuilt, build, fields_of, is_record

_OUTPUT_KEYS = (
    "structured_response", "output", "answer", "final_answer", "final_output", "final_response",
    "final_report", "response", "result",
)  # fmt: skip


class LangGraph(Adapter):
    """The adapter for LangGraph and LangChain."""

    remembers = False

    def __init__(self) -> None:
        self._modules: list[ModuleType] = []
        # The keys of the state that a node was seen to read before any had written them.
        self._needed: set[str] = set()

    def run_methods(self) -> list[tuple[Any, str]]:
        """Return the methods by which a program runs an agent."""
        from langgraph.pregel import Pregel

        names = ("invoke", "ainvoke", "stream", "astream", "astream_events")
        return [(Pregel, name) for name in names]

    def prepare(self, modules: list[ModuleType]) -> None:
        """Keep the project's modules, where a compiled graph is looked for."""
        self._modules = modules

    async def run(self, agent: Any, case_input: Any, options: dict[str, Any]) -> Any:
        """Run the graph or chain, with the case in its first state."""
        kept = CONVERSATION.kept
        graph = kept["graph"] = kept["graph"] if "graph" in kept else self._compiled(agent)
        if not hasattr(graph, "builder"):
            return await _run_chain(graph, case_input)
        builder = graph.builder
        kind = getattr(builder, "context_schema", None) or getattr(builder, "config_schema", None)
        schema = getattr(builder, "input_schema", None) or builder.input
        fields = fields_of(schema) if is_record(schema) else {}
        own = [name for name in fields_of(kind) if name not in fields]
        message, given = split_input(case_input, own)
        if "state" in kept:
            return await _run_graph(graph, _next_state(graph, fields, message), kept["settings"])
        settings = kept["settings"] = _settings(builder, kind, given, options)
        message = _with_history(list(fields), message)
        while True:
            state = self._first_state(schema, fields, message, options.get("input"))
            # Each case has a thread of its own, so that a checkpointer carries nothing over.
            settings["config"]["configurable"]["thread_id"] = str(uuid.uuid4())
            try:
                return await _run_graph(graph, state, settings)
            except KeyError as error:
                key = str(error.args[0]) if error.args else ""
                if key not in fields or key in state:
                    raise
                self._needed.add(key)

    def _compiled(self, agent: Any) -> Any:
        if hasattr(agent, "compile"):
            values = (each for module in self._modules for each in list(vars(module).values()))
            graphs = (each for each in values if type(each).__name__ == "CompiledStateGraph")
            agent = (
                next((each for each in graphs if each.builder is agent), None) or agent.compile()
            )
        if hasattr(agent, "builder") and agent.store is None:
            from langgraph.store.memory import InMemoryStore

            # LangGraph's server gives a store to each graph of langgraph.json.
            agent = agent.copy({"store": InMemoryStore()})
        if hasattr(agent, "builder") and CONVERSATION.has_turns and not agent.checkpointer:
            from langgraph.checkpoint.memory import MemorySaver

            # It also gives each a checkpointer, which keeps the state from turn to turn.
            agent = agent.copy({"checkpointer": MemorySaver()})
        return agent

    def _first_state(self, schema: Any, fields: dict[str, Field], message: Any, own: Any) -> Any:
        """`own` is the state with which the project's script started the graph."""
        if not fields:
            return message
        state = _placed(list(fields), message)
        is_dictionary = hasattr(schema, "__required_keys__")
        for name, field in fields.items():
            is_needed = name in self._needed or (field.is_required and not is_dictionary)
            if name in state:
                continue
            if isinstance(own, dict) and name in own:
                state[name] = own[name]
            elif is_needed:
                value = build(field.kind, name, depth=1)
                state[name] = None if isinstance(value, Unbuilt) else value
        return state


def _settings(builder: Any, kind: Any, given: dict[str, Any], options: dict[str, Any]) -> Any:
    """Defaults are left to the graph's own code, which may read the environment first."""
    config = dict(options.get("config") or {})
    fields = fields_of(kind).items()
    required = {name: build(each.kind, name, depth=1) for name, each in fields if each.is_required}
    is_dictionary = hasattr(kind, "__required_keys__")
    # A graph with a TypedDict for `config_schema` reads its keys with defaults of its own.
    configurable = {} if is_dictionary else required
    config["configurable"] = {**configurable, **config.get("configurable", {}), **given}
    if kind and hasattr(builder, "context_schema"):
        return {"config": config, "context": options.get("context") or build(kind, given=given)}
    return {"config": config}


def _with_history(keys: list[str], message: Any) -> Any:
    has_place = any(map(is_history, keys))
    return CONVERSATION.as_chat(message) if has_place else CONVERSATION.as_transcript(message)


def _next_state(graph: Any, fields: dict[str, Field], message: Any) -> Any:
    """Return a later turn's input to the thread. After an interrupt, the message resumes it."""
    if CONVERSATION.kept.pop("is_interrupted", False):
        from langgraph.types import Command

        return Command(resume=message)
    state = _placed(list(fields), message) if fields else message
    for key in filter(is_history, state if fields else ()):
        # Without a reducer, the new messages would replace the thread's.
        if type(graph.channels.get(key)).__name__ == "LastValue":
            state[key] = [*(CONVERSATION.kept["state"].get(key) or []), *state[key]]
    return state


def _placed(keys: list[str], message: Any) -> dict[str, Any]:
    from langchain_core.messages import convert_to_messages

    if isinstance(message, dict) and message and message.keys() <= set(keys):
        return dict(message)
    name, history = input_name(keys), "messages" if "messages" in keys else None
    history = history or (None if name else next(filter(is_history, keys), None))
    state = {history: convert_to_messages(as_messages(message))} if history else {}
    if name or not history:
        text = message[-1].get("content") if history and is_chat(message) else message
        state[name or keys[0]] = as_text(text) if is_chat(text) else text
    return state


async def _run_chain(chain: Any, case_input: Any) -> Any:
    keys = [key for key in chain.get_input_jsonschema().get("properties", ()) if key != "root"]
    # An AgentExecutor declares no keys.
    keys = keys or (["input"] if hasattr(chain, "agent") else [])
    state = _placed(keys, case_input) if keys else case_input
    if CONVERSATION.history:
        from langchain_core.messages import convert_to_messages

        earlier = convert_to_messages(CONVERSATION.history)
        # An AgentExecutor's prompt usually has a place of this name.
        places = [*filter(is_history, keys), *(["chat_history"] if hasattr(chain, "agent") else [])]
        state = (
            {**state, **{key: [*earlier, *state.get(key, [])] for key in places}}
            if keys
            else CONVERSATION.as_chat(state)
        )
    if keys:
        state = {**{key: [] for key in keys if is_history(key)}, **state}
    output = await chain.ainvoke(state, {"configurable": {"session_id": CONVERSATION.id}})
    if type(output).__name__ in ("AgentFinish", "AgentAction", "ToolAgentAction"):
        raise TypeError("This agent only plans a step. Its AgentExecutor has to run it.")
    return output.get("output", output) if isinstance(output, dict) else output


async def _run_graph(graph: Any, first: Any, settings: dict[str, Any]) -> Any:
    """The answer is under a usual key, or else it is what the last node wrote."""
    state = first
    written: dict[str, Any] = {}
    interrupts: Any = None
    async for mode, chunk in graph.astream(first, stream_mode=["updates", "values"], **settings):
        if mode == "values":
            state = chunk
        elif chunk.get("__interrupt__"):
            interrupts = chunk["__interrupt__"]
        else:
            updates = [update for update in chunk.values() if isinstance(update, dict) and update]
            written = updates[-1] if updates else written
    state = state if isinstance(state, (dict, list)) else getattr(state, "__dict__", {})
    CONVERSATION.kept.update(state=state, is_interrupted=bool(interrupts))
    if interrupts or isinstance(state, list):
        return interrupts[0].value if interrupts else state
    # A turn that resumes an interrupt has no state of its own.
    first = first if hasattr(first, "__contains__") else state
    for key in _OUTPUT_KEYS:
        if state.get(key) not in (None, "", [], {}):
            return state[key]
    values = {key: value for key, value in written.items() if key != "messages"}
    has_replied = state.get("messages") and getattr(state["messages"][-1], "type", "") == "ai"
    if ("messages" in written and (not values or "messages" in first)) or (
        has_replied and "messages" in first
    ):
        last = state["messages"][-1]
        return last["content"] if isinstance(last, dict) else last
    return values.popitem()[1] if len(values) == 1 else values or None
