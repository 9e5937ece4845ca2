"""The encoder of each wire format that has tool calls."""

from app.conversations.decoding import WireFormat
from app.conversations.encoders.blocks import AnthropicEncoder, BedrockEncoder, GeminiEncoder
from app.conversations.encoders.encoder import Encoder
from app.conversations.encoders.openai_chat import ChatEncoder, OllamaEncoder
from app.conversations.encoders.openai_responses import ResponsesEncoder

ENCODERS: dict[WireFormat, Encoder] = {
    WireFormat.OPENAI_CHAT: ChatEncoder(),
    WireFormat.OPENAI_RESPONSES: ResponsesEncoder(),
    WireFormat.ANTHROPIC: AnthropicEncoder(),
    WireFormat.GEMINI: GeminiEncoder(),
    WireFormat.OLLAMA: OllamaEncoder(),
    WireFormat.BEDROCK: BedrockEncoder(),
}
