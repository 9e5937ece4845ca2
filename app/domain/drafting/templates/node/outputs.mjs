// Takes the answer out of whatever holds it.

async function plain(given) {
  const output = await given;
  if (output === null || typeof output !== "object") return output;
  if (output instanceof Response) return fromResponse(output);
  if (output.choices) return output.choices[0]?.message?.content ?? output.choices[0]?.delta?.content ?? "";
  if ("fullStream" in output) return fromStreamedResult(output);
  if ("finishReason" in output || "steps" in output) return (await structured(output)) ?? output.text ?? output;
  if ("finalOutput" in output) return output.completed ? drained(output) : output.finalOutput;
  if (output[Symbol.asyncIterator] || output[Symbol.toStringTag] === "Generator") return joined(output);
  if (output.candidates) return typeof output.text === "function" ? output.text() : output.text;
  if (Array.isArray(output)) return fromMessages(output);
  if (output.role === "assistant" || output.lc_kwargs) return output.output_text ?? plain(output.content);
  if (output.messages?.at?.(-1)?.lc_kwargs) return output.structuredResponse ?? plain(output.messages.at(-1));
  return output.output_text ?? output;
}

function fromMessages(list) {
  if (list.at(-1)?.role === "assistant") return plain(list.at(-1));
  return list.some((each) => each?.type === "text") ? list.map((each) => each.text ?? "").join("") : list;
}

// The AI SDK's `output` throws where no schema was asked for.
async function structured(result) {
  return result.object ?? Promise.resolve().then(() => result.output).catch(() => undefined);
}

async function drained(result) {
  await result.completed;
  return result.finalOutput;
}

// A stream reports its errors as parts, and would otherwise end as an empty answer.
async function fromStreamedResult(result) {
  for await (const part of result.fullStream) if (part.type === "error") throw part.error ?? part.payload?.error;
  return (await structured(result)) ?? result.text;
}

async function joined(chunks) {
  const pieces = [];
  const decoder = new TextDecoder();
  for await (const chunk of chunks) {
    pieces.push(chunk instanceof Uint8Array ? decoder.decode(chunk, { stream: true }) : await plain(chunk));
  }
  if (pieces.every((piece) => typeof piece === "string")) return fromStreamText(pieces.join(""));
  return pieces.map(textOfEvent).join("") || pieces;
}

function textOfEvent(event) {
  if (typeof event === "string") return event;
  if (event?.type === "error") throw new Error(event.errorText ?? asText(event.error ?? event.message));
  if (/reasoning|thinking|tool|\.done$/.test(event?.type)) return "";
  const texts = [event?.delta, event?.textDelta, event?.token, event?.content, event?.text, event?.delta?.text];
  return texts.find((each) => typeof each === "string") ?? event?.choices?.[0]?.delta?.content ?? "";
}

async function fromResponse(response) {
  const text = await response.text();
  if (!response.ok) throw new Error(`The route answered ${response.status}: ${text.slice(0, 300)}`);
  return response.headers.get("content-type")?.includes("application/json") ? plain(JSON.parse(text)) : fromStreamText(text);
}

// Server-sent events, or the lines of the AI SDK before version 5.
function fromStreamText(text) {
  const lines = text.split(/\r?\n/).filter(Boolean);
  if (lines.length > 0 && lines.every((line) => /^[0-9a-k]:["[{]/.test(line))) {
    const parts = lines.map((line) => [line[0], JSON.parse(line.slice(2))]);
    return parts.map(([kind, part]) => (kind === "0" ? part : kind === "3" ? textOfEvent({ type: "error", errorText: part }) : "")).join("");
  }
  if (!/^(data|event):/.test(text)) return text;
  const events = lines.filter((line) => line.startsWith("data:")).map((line) => line.replace(/^data: ?/, ""));
  const parsed = events.filter((data) => data !== "[DONE]").map((data) => (data.startsWith("{") ? JSON.parse(data) : data));
  return parsed.map(textOfEvent).join("");
}
