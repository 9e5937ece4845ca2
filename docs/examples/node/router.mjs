// Routes support tickets with nothing but Node. Reads one JSON ticket a line, and answers each.

import { createInterface } from "node:readline";

const QUEUES = /delivery|login|malfunction|payment|return|sales/;
const INSTRUCTIONS = `You route support tickets. Choose one queue: delivery, login, malfunction, payment, return or sales. Reply with the name of the queue only.`;

async function route(ticket) {
  const base = process.env.OPENAI_BASE_URL ?? "https://api.openai.com/v1";
  const response = await fetch(`${base}/chat/completions`, {
    method: "POST",
    headers: {
      "Content-Type": "application/json",
      Authorization: `Bearer ${process.env.OPENAI_API_KEY}`,
    },
    body: JSON.stringify({
      model: process.env.OPENAI_MODEL ?? "gpt-5.4-mini",
      temperature: 0,
      max_completion_tokens: 12,
      messages: [
        { role: "system", content: INSTRUCTIONS },
        { role: "user", content: ticket },
      ],
    }),
  });
  if (!response.ok) {
    const retryable = response.status === 429 || response.status >= 500;
    return { error: `The model answered ${response.status}`, retryable };
  }
  const reply = (await response.json()).choices[0].message.content ?? "";
  return { output: reply.toLowerCase().match(QUEUES)?.[0] ?? "unassigned" };
}

for await (const line of createInterface({ input: process.stdin })) {
  const { id, input } = JSON.parse(line);
  const answer = await route(input).catch((error) => ({ error: String(error), retryable: true }));
  console.log(JSON.stringify({ id, ...answer }));
}
