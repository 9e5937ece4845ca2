"""Decides which of the tools in a model request are held back, and which cannot be."""

import json
import re
from collections.abc import Iterator

from app.config import ALL_OTHER_TOOLS, AgentConfig, Holding
from app.conversations import (
    ANY_TOOL,
    JsonObject,
    ModelRequest,
    is_handoff,
    is_named_like_a_handoff,
    is_named_like_a_write,
    is_same_tool,
    object_at,
    objects,
    plain_tool_name,
    string,
)

# Through these, frameworks take a structured answer from the model, or end a loop.
_OUTPUT_TOOLS = re.compile(
    r"final_result(_\w+)?|final_answer|set_model_response|json(_tool_call)?|structured_?output"
    r"|exit_loop|finish_task",
    re.IGNORECASE,
)
_HANDOFF_ARGUMENTS = {"agent_name", "coworker", "task", "question", "context", "reason"}
_TOOL_KEYS = ("tools", "functions", "toolConfig")
# With these, the provider adds tools that it has stored.
_STORED_TOOLS = ("prompt", "cachedContent", "cached_content", "assistant_id")
# How prompts have a model call a tool in plain text: ReAct, JSON, XML, or code.
_TEXT_CALL = (
    r"""(?im)(?:\b(?:action|tool|function)(?:[ _]name)?\W{{0,3}}:\W{{0,4}}"""
    r"""|["']name["']\s*:\s*["']|<(?:\w+(?:\s+name)?(?:=["']?|>\s*))?){name}\b|\b{name}[(\[]"""
)
_REACT_CALL = re.compile(r"Action\W{0,3}:\W{0,4}(\w[\w .-]*)\W+Action Input")


class HeldTools:
    """An agent's rule for holding back tools."""

    def __init__(self, config: AgentConfig) -> None:
        self._config = config
        self._unheld = set(map(plain_tool_name, [*config.live_tools, *config.read_tools]))
        self._named = [
            name
            for name in config.held_tools
            if name != ALL_OTHER_TOOLS and not is_handoff(name, config.agent_names)
        ]

    @property
    def holds_any(self) -> bool:
        """Whether any tool may be held."""
        holding = self._config.holding
        return holding is Holding.ALL_BUT_READS or (
            holding is Holding.DECLARED and bool(self._named)
        )

    def is_held(self, name: str, request: ModelRequest, forced: str | None = None) -> bool:
        """Return whether a call of this tool is held. `forced` is what the request demands."""
        config = self._config
        is_named = any(is_same_tool(name, each) for each in self._named)
        if is_named or config.holding is not Holding.ALL_BUT_READS:
            return is_named and self.holds_any
        is_known = plain_tool_name(name) in self._unheld
        if is_known or is_handoff(name, config.agent_names) or self.is_output(name):
            return False
        offered = {tool.name: tool for tool in request.tools}
        if is_named_like_a_handoff(name) and name in offered:
            # To an agent that is made at run time. `transfer_to_savings` would take an amount.
            taken = object_at(offered[name].parameters, "properties")
            return bool(taken.keys() - _HANDOFF_ARGUMENTS)
        # A lone tool that must be called is the usual way to ask for a structured answer.
        is_answer = list(offered) == [name] and forced in (name, ANY_TOOL)
        return not is_answer or is_named_like_a_write(name)

    def is_output(self, name: str) -> bool:
        """Return whether the program takes its model's answer through this tool."""
        return name in self._config.output_tools or bool(_OUTPUT_TOOLS.fullmatch(name))

    def concerns(self, request: ModelRequest, body: JsonObject) -> bool:
        """Return whether the reply to a request could call a held tool."""
        return self.holds_any and (
            offers_tools(body) or _asks_for_react(request) or bool(self._in_prompt(request))
        )

    def called_in_text(self, request: ModelRequest, text: str) -> list[str]:
        """Return the write tools that a reply calls in its text, as a prompt has described them."""
        named = [
            name
            for name in self._in_prompt(request)
            if re.search(_TEXT_CALL.format(name=_spellings(name)), text)
        ]
        actions = _REACT_CALL.findall(text) if _asks_for_react(request) else []
        others = [name for name in actions if self.is_held(name.replace(" ", "_"), request)]
        return named or others

    def hosted_servers(self, body: JsonObject) -> Iterator[str]:
        """Yield the MCP servers of a request on which the provider itself may call a write tool."""
        config = self._config
        servers = [tool for tool in objects(body.get("tools")) if tool.get("type") == "mcp"]
        for server in [*servers, *objects(body.get("mcp_servers"))] if self.holds_any else ():
            label = string(server.get("server_label") or server.get("name"))
            allowed = (object_at(server, "tool_configuration") or server).get("allowed_tools")
            names = object_at(allowed).get("tool_names", allowed)
            is_harmless = object_at(allowed).get("read_only") is True or (
                isinstance(names, list)
                and not any(self.is_held(string(name), ModelRequest(None)) for name in names)
            )
            if label not in config.live_tools and not is_harmless:
                yield label

    def _in_prompt(self, request: ModelRequest) -> list[str]:
        return [
            name
            for name in self._named
            if not any(is_same_tool(tool.name, name) for tool in request.tools)
            and any(
                re.search(_spellings(name), each.text, re.IGNORECASE) for each in request.messages
            )
        ]


def _spellings(name: str) -> str:
    """Return a pattern for a name with any separators. A prompt may say `Cancel order`."""
    return "[ _-]".join(map(re.escape, re.split("[ _-]", name)))


def _asks_for_react(request: ModelRequest) -> bool:
    return any("Action Input:" in each.text for each in request.messages)


def offers_tools(body: JsonObject) -> bool:
    """Return whether a request may offer tools."""
    return any(map(body.get, _TOOL_KEYS)) or _has_stored_tools(body)


def is_offered(name: str, body: JsonObject) -> bool:
    """Return whether a request may offer this tool, at any depth of its tools."""
    listed = json.dumps([body.get(key) for key in _TOOL_KEYS])
    return json.dumps(name) in listed or '"tool_search' in listed or _has_stored_tools(body)


def _has_stored_tools(body: JsonObject) -> bool:
    if object_at(body, "thread").get("previous_message_id") and not body.get("tools"):
        return True
    # In plain completions, `prompt` is the text.
    return any(object_at(body, key) if key == "prompt" else body.get(key) for key in _STORED_TOOLS)
