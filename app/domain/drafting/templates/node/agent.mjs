// Runs an agent object, by its framework.

const asPrompt = (input) => (isChat(input) ? input : asText(input));

// A later turn goes to the agent that had the last word, with the same context.
async function runOpenAIAgent(agent, input, kept) {
  const { run } = await project.imported("@openai/agents");
  const hasContext = isObject(input?.context) && Object.keys(input).length === 2;
  const message = hasContext ? Object.entries(input).find(([key]) => key !== "context")[1] : input;
  const items = (each) => (each.role === "assistant" ? { ...each, status: "completed", content: [{ type: "output_text", text: each.content }] } : each);
  const said = [...(kept.items ?? conversation.history.map(items)), ...asMessages(message).map(items)];
  kept.context = Object.assign(kept.context ?? {}, hasContext ? input.context : {});
  try {
    const result = await run(kept.lastAgent ?? agent, said.length > 1 || isChat(message) ? said : asText(message), { context: kept.context });
    Object.assign(kept, { lastAgent: result.lastAgent, items: result.history });
    return result;
  } catch (error) {
    // A refusal is the application's answer, and no crash.
    if (!/^(In|Out)putGuardrailTripwireTriggered$/.test(error?.constructor?.name)) throw error;
    const content = `Refused by the guardrail ${error.result.guardrail.name}.`;
    kept.items = [...said, items({ role: "assistant", content })];
    return content;
  }
}

// The answer is under a usual key, or else it is the last message, or what the graph added.
async function runGraph(found, input, kept) {
  const graph = (kept.graph ??= found.compile?.() ?? found);
  const channels = Object.keys((graph.builder ?? graph.graph?.builder)?.channels ?? { messages: true });
  const keys = channels.filter((name) => !name.startsWith("__")).map((name) => ({ name }));
  const first = placedInput(keys, input);
  if (channels.includes("messages")) first.messages ??= asMessages(input);
  // A checkpointer keeps the thread's messages. Without one, the last turn's are given again.
  const hasThread = Boolean(graph.checkpointer ?? graph.graph?.checkpointer);
  if (kept.messages && first.messages) first.messages = [...(hasThread ? [] : kept.messages), ...asMessages(input)];
  const state = await graph.invoke(first, { configurable: { thread_id: conversation.id } });
  kept.messages = state.messages;
  const usual = ["structuredResponse", "output", "answer", "finalAnswer", "response", "result"].find((key) => state[key]);
  if (usual || state.messages?.length) return usual ? state[usual] : state.messages.at(-1).content;
  const added = Object.entries(state).filter(([key]) => !(key in first));
  return added.length === 1 ? added[0][1] : Object.fromEntries(added);
}

// A Mastra instance gives its storage, workflows and other agents to those that it lists.
async function registered(agent) {
  const exported = await import(pathToFileURL(join(TOP, REGISTRY)));
  const mastra = exported.mastra ?? exported.default?.mastra;
  const agents = Object.values(mastra?.listAgents?.() ?? mastra?.getAgents?.() ?? {});
  return agents.find(({ id, name }) => id === agent.id && name === agent.name) ?? agent;
}

// The earlier turns are given with their tool calls and results, where the framework returns those.
async function runWithMessages(generate, input, kept) {
  const messages = kept.messages ? [...kept.messages, ...asMessages(input)] : asPrompt(asChat(input));
  const result = await generate(messages);
  const output = await plain(result);
  const added = result?.responseMessages ?? result?.response?.messages;
  const replies = added?.length > 0 ? added : [{ role: "assistant", content: asText(output) }];
  kept.messages = [...(Array.isArray(messages) ? messages : asMessages(messages)), ...replies];
  return output;
}

async function newAgent() {
  const { found, owner } = find();
  const made = typeof found === "function" ? await found.apply(owner, argumentsFor(found)) : found;
  return REGISTRY ? registered(made) : made;
}

// An agent of another framework may keep a conversation in itself, so each gets a process.
answer.needsNewProcess = !/^(openai-agents|vercel-ai|mastra|lang)/.test(FRAMEWORK);

async function answer(input, turn) {
  const kept = beginTurn(turn);
  const agent = (kept.agent ??= await newAgent());
  if (FRAMEWORK === "openai-agents") return plain(runOpenAIAgent(agent, input, kept));
  if (FRAMEWORK.startsWith("lang")) return plain(runGraph(agent, input, kept));
  if (FRAMEWORK === "vercel-ai") return runWithMessages((said) => agent.generate(Array.isArray(said) ? { messages: said } : { prompt: said }), input, kept);
  const method = ["generate", "generateText", "run", "invoke"].find((name) => typeof agent?.[name] === "function");
  if (!method) throw new TypeError(`Ratchet knows no way to run ${NAMES.join(".")}.`);
  return FRAMEWORK === "mastra" ? runWithMessages((said) => agent[method](said), input, kept) : plain(agent[method](asPrompt(input)));
}
