"""Drafted Node runners, with the real SDKs and a scripted model that echoes its request."""

import pytest

from tests.support.drafted import replies, runners_in, turns
from tests.support.node_packages import node_modules
from tests.support.projects import write_files
from tests.support.scripted_apis import ScriptedApis


@pytest.fixture
def run(folder):
    """Gives the inputs to the likeliest runner of the files' agent."""
    apis = ScriptedApis()

    def run(files, inputs=("héllo", "again")):
        write_files(folder, files if isinstance(files, dict) else {"bot.ts": files})
        runner = runners_in(folder)[0]
        (folder / "node_modules").symlink_to(node_modules())
        return replies(folder, runner, inputs, apis.variables)

    run.requests = apis.requests
    yield run
    apis.close()


SDK = """
import OpenAI from "openai";
const client = new OpenAI();
const SYSTEM = { role: "system", content: "Be brief." };
"""
AI = """
import { convertToModelMessages, generateObject, generateText, streamText, ToolLoopAgent } from "ai";
import { openai } from "@ai-sdk/openai";
const model = openai("gpt-5");
"""
CREATE = "client.chat.completions.create"
ALIASES = '{ /* paths */ "compilerOptions": { "paths": { "@/*": ["./*"] }, }, }'
SHAPES = {
    "destructured parameter": f"""{SDK}
export async function ask({{ query, model = "m", signal }}: {{ query: string; model?: string }}) {{
  return {CREATE}({{ model, messages: [SYSTEM, {{ role: "user", content: query }}] }}, {{ signal }});
}}
async function main() {{ await ask({{ query: "A sample" }}); }}
main().catch(console.error);
""",
    "async generator over a list of messages, with tsx and an alias": {
        "package.json": '{"devDependencies": {"tsx": "4"}}',
        "tsconfig.json": ALIASES,
        "lib/name.ts": "export const NAME: string = 'm';",
        "lib/bot.ts": f"""{SDK}import {{ NAME }} from "@/lib/name";
export async function* chat(messages: object[], temperature = 0) {{
  yield* await {CREATE}({{ model: NAME, temperature, messages: [SYSTEM, ...messages], stream: true }});
}}
""",
    },
    "unexported class that keeps a history": {
        "lib/bot.mjs": """
import Anthropic from "@anthropic-ai/sdk";
class Bot {
  messages = [];
  async ask(options) {
    this.messages.push({ role: "user", content: options.userMessage });
    return new Anthropic().messages.create({ model: "m", max_tokens: 9, system: "Be brief.", messages: this.messages });
  }
}"""
    },
    "CommonJS with a history in the module": {
        "bot.cjs": f"""
const client = new (require("openai"))();
const history = [{{ role: "system", content: "Be brief." }}];
const ask = async (text) => {{
  history.push({{ role: "user", content: text }});
  console.log((await {CREATE}({{ model: "m", messages: history }})).choices[0].message.content);
}};
if (require.main === module) throw Error("ran");
"""
    },
    "generateText": f"""{AI}
export const ask = (question: string) => generateText({{ model, system: "Be brief.", prompt: question }});
""",
    "agent class of the AI SDK": f"""{AI}
export const agent = new ToolLoopAgent({{ model, instructions: "Be brief." }});
""",
    "route handler with aliases": {
        "package.json": '{"dependencies": {"next": "16"}}',
        "tsconfig.json": ALIASES,
        "lib/prompts/index.ts": "import 'server-only';\nexport const PROMPT: string = 'Be brief.';",
        "app/(chat)/api/route.ts": f"""{AI}import {{ PROMPT }} from "@/lib/prompts";
export async function POST(req: Request) {{
  const {{ messages, city }}: {{ messages: UIMessage[]; city?: string }} = await req.json();
  const result = streamText({{ model, system: PROMPT, messages: await convertToModelMessages(messages) }});
  return result.toUIMessageStreamResponse();
}}
""",
    },
    "OpenAI Agents with a context": """
import { Agent } from "@openai/agents";
const agent = new Agent({ name: "a", instructions: ({ context }) => `Be brief.${context.name ?? ""}` });
""",
}


@pytest.mark.parametrize("shape", SHAPES)
def test_each_case_reaches_the_model_alone_and_a_turn_with_the_earlier_ones(run, shape):
    answers = run(SHAPES[shape], ["héllo", "again", *turns("one", "two"), "last"])
    has_no_history = shape in ("destructured parameter", "generateText")
    said = ["héllo", "again", "one", "two" if has_no_history else "one\ntwo", "last"]
    assert answers == [f"Be brief. | {each}" for each in said]
    assert len(run.requests) == 5


def test_a_key_comes_from_the_case_and_is_never_left_undefined(run):
    code = f"""{AI}import {{ z }} from "zod";
export function ask({{ query, city }}) {{
  const schema = z.object({{ reply: z.string() }});
  return generateObject({{ model, schema, system: "Be brief.", prompt: `${{query}} in ${{city}}` }});
}}
"""
    given, lacking = run(code, [{"query": "rain", "city": "Oslo"}, "rain"])
    assert given == {"reply": "Be brief. | rain in Oslo"}
    assert "ask needs `city`" in lacking["error"]
    assert len(run.requests) == 1


def test_an_error_inside_a_stream_is_no_answer(run):
    code = f"""{AI}import {{ createOpenAI }} from "@ai-sdk/openai";
const fetch = async () => Response.json({{ error: {{ message: "No." }} }}, {{ status: 400 }});
export const ask = (prompt) => streamText({{ model: createOpenAI({{ fetch }})("m"), system: "Be brief.", prompt }});
"""
    [answer] = run(code, ["a"])
    assert "No." in answer["error"]


def test_a_rate_limit_and_no_other_error_is_retryable(run):
    code = f"""{SDK}
function ask(status) {{
  throw Object.assign(Error("no"), {{ status }});
  {CREATE}({{ model: "m", messages: [SYSTEM] }});
}}"""
    assert [answer["retryable"] for answer in run(code, [429, 400])] == [True, False]


def test_a_mastra_agent_runs_as_its_mastra_instance_set_it_up(folder):
    files = {
        "package.json": '{"type": "module"}',
        "src/mastra/agents/bot.js": """import { Agent } from "@mastra/core/agent";
export const bot = new Agent({ id: "bot", name: "Bot", instructions: "Be brief." });""",
        "src/mastra/index.js": """import { bot } from "./agents/bot.js";
bot.storage = "stored";
export const mastra = { listAgents: () => ({ other: { id: "other" }, bot }) };""",
        # A stand-in, since Mastra is too large for the tests.
        "node_modules/@mastra/core/package.json": '{"exports": {"./agent": "./agent.mjs"}}',
        "node_modules/@mastra/core/agent.mjs": """export class Agent {
  constructor(options) { Object.assign(this, options); }
  generate(text) { return `${this.storage}: ${text}`; }
}""",
    }
    write_files(folder, files)
    answers = [replies(folder, runner, ["hi"], {}) for runner in runners_in(folder)]
    assert answers == [["stored: hi"], ["undefined: hi"]]
