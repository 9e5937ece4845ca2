// Routes a support ticket with the `openai` package. Usage: node classify.js TICKET

import { fileURLToPath } from "node:url";
import OpenAI from "openai";

const client = new OpenAI();
const QUEUES = /delivery|login|malfunction|payment|return|sales/;

async function classify(ticket) {
  const completion = await client.chat.completions.create({
    model: "gpt-5.4-mini",
    temperature: 0,
    max_completion_tokens: 12,
    messages: [
      {
        role: "system",
        content: "You route support tickets. Choose one queue: delivery, login, malfunction, payment, return or sales. Reply with the name of the queue only.",
      },
      { role: "user", content: ticket },
    ],
  });
  const reply = completion.choices[0].message.content ?? "";
  return reply.toLowerCase().match(QUEUES)?.[0] ?? "unassigned";
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  console.log(await classify(process.argv[2]));
}
