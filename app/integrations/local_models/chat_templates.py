"""Gives tools to a model whose chat template has none. llama.cpp would drop them unseen."""

import mmap
from pathlib import Path

# In a GGUF header this key is followed by the type for text, the text's length, and the text.
_TEMPLATE_FIELD = b"tokenizer.chat_template\x08\0\0\0"
_LONGEST_HEADER = 2**25
# It turns tools, calls and results into plain messages, which the model's own template then writes.
# llama.cpp learns the form of a call from it, and holds the model's calls to the tools' schemas.
_TOOLS_AS_TEXT = """\
{%- set plain = namespace(messages=[], offer="", calls="") -%}
{%- if tools -%}
  {%- set plain.offer = "You can call these functions:\\n<tools>"
    ~ (tools | map(attribute="function") | list | tojson)
    ~ "</tools>\\n\\nTo call them, reply only in this form:\\n"
    ~ '<tool_call>[{"name": "function_name", "arguments": {"argument": "value"}}]</tool_call>' -%}
  {%- if messages[0].role != "system" -%}
    {%- set plain.messages = [{"role": "system", "content": plain.offer}] -%}
  {%- endif -%}
{%- endif -%}
{%- for message in messages -%}
  {%- set role, content = message.role, message.content or "" -%}
  {%- if loop.first and role == "system" and tools -%}
    {%- set content = content ~ "\\n\\n" ~ plain.offer -%}
  {%- elif role == "tool" -%}
    {%- set role, content = "user", "<tool_response>" ~ content ~ "</tool_response>" -%}
  {%- elif message.tool_calls -%}
    {%- set plain.calls = "" -%}
    {%- for call in message.tool_calls -%}
      {%- set plain.calls = plain.calls ~ ("" if loop.first else ", ") ~ '{"name": "'
        ~ call.function.name ~ '", "arguments": ' ~ (call.function.arguments | tojson) ~ "}" -%}
    {%- endfor -%}
    {%- set content = content ~ "<tool_call>[" ~ plain.calls ~ "]</tool_call>" -%}
  {%- endif -%}
  {%- set plain.messages = plain.messages + [{"role": role, "content": content}] -%}
{%- endfor -%}
{%- set messages = plain.messages -%}
"""


def template_with_tools(model: Path) -> str | None:
    """Return the model's chat template with tools added, or None if it needs no other."""
    with model.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        if (field := content.find(_TEMPLATE_FIELD, 0, _LONGEST_HEADER)) < 0:
            return None
        content.seek(field + len(_TEMPLATE_FIELD))
        own = content.read(int.from_bytes(content.read(8), "little")).decode(errors="replace")
    return None if "tools" in own else _TOOLS_AS_TEXT + own
