import gguf
import jinja2

from app.integrations.local_models.chat_templates import template_with_tools

OWN = "{% for message in messages %}<{{ message.role }}>{{ message.content }}{% endfor %}"


def model_with(template, folder):
    writer = gguf.GGUFWriter(path := folder / "model.gguf", "llama")
    writer.add_chat_template(template)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.close()
    return path


def test_a_template_without_tools_gets_them_and_writes_a_plain_chat_as_before(tmp_path):
    template = jinja2.Template(template_with_tools(model_with(OWN, tmp_path)))
    question = {"role": "user", "content": "Where is 7?"}
    assert template.render(messages=[question]) == "<user>Where is 7?"

    call = {"function": {"name": "find", "arguments": {"number": 7}}}
    messages = [
        {"role": "system", "content": "Help."},
        question,
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "content": "Sent"},
    ]
    text = template.render(messages=messages, tools=[{"function": {"name": "find"}}])
    assert text.startswith(
        '<system>Help.\n\nYou can call these functions:\n<tools>[{"name": "find"}]'
    )
    assert text.endswith(
        '<assistant><tool_call>[{"name": "find", "arguments": {"number": 7}}]</tool_call>'
        "<user><tool_response>Sent</tool_response>"
    )


def test_a_template_with_tools_of_its_own_is_kept(tmp_path):
    assert template_with_tools(model_with("{{ tools }}" + OWN, tmp_path)) is None
