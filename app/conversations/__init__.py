"""Messages, tool calls and usage, and their decoding from each provider's wire format."""
