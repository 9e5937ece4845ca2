// Runs an agent object, by its framework.

const asPrompt = (input) => (isChat(input) ? input : asText(input));

async function runOpenAIAgent(agent, input) {
  const { run } = await project.imported("@openai/agents");
  const hasContext = isObject(input?.context) && Object.keys(input).length === 2;
  const message = hasContext ? Object.entries(input).find(([key]) => key !== "context")[1] : input;
  const items = (each) => (each.role === "assistant" ? { ...each, status: "completed", content: [{ type: "output_text", text: each.content }] } : each);
  try {
    return await run(agent, isChat(message) ? message.map(items) : asText(message), { context: hasContext ? input.context : {} });
  } catch (error) {
    // A refusal is the application's answer, and no crash.
    if (!/^(In|Out)putGuardrailTripwireTriggered$/.test(error?.constructor?.name)) throw error;
    return `Refused by the guardrail ${error.result.guardrail.name}.`;
  }
}

// The answer is under a usual key, or else it is the last message, or what the graph added.
async function runGraph(found, input) {
  const graph = found.compile?.() ?? found;
  const channels = Object.keys((graph.builder ?? graph.graph?.builder)?.channels ?? { messages: true });
  const keys = channels.filter((name) => !name.startsWith("__")).map((name) => ({ name }));
  const first = placedInput(keys, input);
  if (channels.includes("messages")) first.messages ??= asMessages(input);
  const state = await graph.invoke(first, { configurable: { thread_id: randomUUID() } });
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

async function answer(input) {
  const { found, owner } = find();
  const made = typeof found === "function" ? await found.apply(owner, argumentsFor(found)) : found;
  const agent = REGISTRY ? await registered(made) : made;
  if (FRAMEWORK === "openai-agents") return plain(runOpenAIAgent(agent, input));
  if (FRAMEWORK === "vercel-ai") return plain(agent.generate(isChat(input) ? { messages: input } : { prompt: asText(input) }));
  if (FRAMEWORK.startsWith("lang")) return plain(runGraph(agent, input));
  const method = ["generate", "generateText", "run", "invoke"].find((name) => typeof agent?.[name] === "function");
  if (!method) throw new TypeError(`Ratchet knows no way to run ${NAMES.join(".")}.`);
  return plain(agent[method](asPrompt(input)));
}
