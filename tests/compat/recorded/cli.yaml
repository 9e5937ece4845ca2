# Written by `python -m tests.compat.snapshots`.
ratchet:
  in --version: {type: boolean, default: false, is: a flag}
ratchet activity:
  in --project: {type: string}
  in --agent: {type: string}
  in --kind: {type: string}
  in --limit: {type: integer, default: 10, minimum: 1, maximum: 1000}
  in --json: {type: boolean, default: false, is: a flag}
ratchet agents:
  in --all: {type: boolean, default: false, is: a flag}
  in --project: {type: string}
  in --json: {type: boolean, default: false, is: a flag}
  in no subcommand: {}
ratchet agents add:
  in argument 1: {type: string, required: true}
  in --prompt: {type: string, many: true}
  in --owns: {type: string, many: true}
  in --tool: {type: string, many: true}
  in --model: {type: string}
  in --memory-store: {type: string}
  in --service: {type: string}
  in --selector: {type: string}
  in --project: {type: string}
  in --json: {type: boolean, default: false, is: a flag}
ratchet agents detect:
  in argument 1: {type: string, default: .}
  in --ref: {type: string}
  in --name: {type: string}
  in --json: {type: boolean, default: false, is: a flag}
ratchet agents edit:
  in argument 1: {type: string, required: true}
  in --name: {type: string}
  in --reset: {type: string, enum: [name, prompts, owned_paths, model, tools, memory_store, selector], many: true}
  in --prompt: {type: string, many: true}
  in --owns: {type: string, many: true}
  in --tool: {type: string, many: true}
  in --model: {type: string}
  in --memory-store: {type: string}
  in --service: {type: string}
  in --selector: {type: string}
  in --project: {type: string}
  in --json: {type: boolean, default: false, is: a flag}
ratchet agents exclude:
  in argument 1: {type: string, required: true}
  in --project: {type: string}
  in --json: {type: boolean, default: false, is: a flag}
ratchet agents grant:
  in argument 1: {type: string, required: true}
  in argument 2: {type: string, required: true}
  in --project: {type: string}
  in --json: {type: boolean, default: false, is: a flag}
ratchet agents include:
  in argument 1: {type: string, required: true}
  in --project: {type: string}
  in --json: {type: boolean, default: false, is: a flag}
ratchet agents join:
  in argument 1: {type: string, required: true}
  in --into: {type: string, required: true}
  in --project: {type: string}
  in --json: {type: boolean, default: false, is: a flag}
ratchet agents list:
  in --all: {type: boolean, default: false, is: a flag}
  in --project: {type: string}
  in --json: {type: boolean, default: false, is: a flag}
ratchet agents quoting:
  in argument 1: {type: string, required: true}
  in --allow: {type: boolean, default: false, is: a flag}
  in --forbid: {type: boolean, default: false, is: a flag}
  in --project: {type: string}
  in --json: {type: boolean, default: false, is: a flag}
ratchet agents revoke:
  in argument 1: {type: string, required: true}
  in argument 2: {type: string, required: true}
  in --project: {type: string}
  in --json: {type: boolean, default: false, is: a flag}
ratchet agents show:
  in argument 1: {type: string, required: true}
  in --project: {type: string}
  in --json: {type: boolean, default: false, is: a flag}
ratchet assess:
  in argument 1: {type: string}
  in --project: {type: string}
  in --since: {type: string, format: moment}
  in --until: {type: string, format: moment}
  in --limit: {type: integer, minimum: 1, maximum: 10000}
  in --agent: {type: string}
  in --environment: {type: string}
  in --trace: {type: string, many: true}
  in --connection: {type: string}
  in --no-pull: {type: boolean, default: false, is: a flag}
  in --no-brain: {type: boolean, default: false, is: a flag}
  in --low-score: {type: string, format: _low_score, many: true}
  in --json: {type: boolean, default: false, is: a flag}
ratchet audit:
  in --limit: {type: integer, default: 30, minimum: 1, maximum: 1000}
  in --json: {type: boolean, default: false, is: a flag}
ratchet backup:
  in argument 1: {type: string, format: path}
  in --json: {type: boolean, default: false, is: a flag}
ratchet checks:
  in --project: {type: string}
  in --agent: {type: string}
  in --all: {type: boolean, default: false, is: a flag}
  in --json: {type: boolean, default: false, is: a flag}
  in no subcommand: {}
ratchet checks list:
  in --project: {type: string}
  in --agent: {type: string}
  in --all: {type: boolean, default: false, is: a flag}
  in --json: {type: boolean, default: false, is: a flag}
ratchet checks retire:
  in argument 1: {type: string, required: true}
  in --reason: {type: string}
  in --json: {type: boolean, default: false, is: a flag}
ratchet checks show:
  in argument 1: {type: string, required: true}
  in --json: {type: boolean, default: false, is: a flag}
ratchet connections:
  in --project: {type: string}
  in --json: {type: boolean, default: false, is: a flag}
  in no subcommand: {}
ratchet connections add:
  in argument 1: {type: string, required: true}
  in --name: {type: string}
  in --url: {type: string}
  in --source-project: {type: string}
  in --workspace: {type: string}
  in --overlap-minutes: {type: integer}
  in --project: {type: string}
  in --json: {type: boolean, default: false, is: a flag}
ratchet connections change:
  in argument 1: {type: string, required: true}
  in --name: {type: string}
  in --url: {type: string}
  in --source-project: {type: string}
  in --workspace: {type: string}
  in --overlap-minutes: {type: integer}
  in --credentials: {type: boolean, default: false, is: a flag}
  in --project: {type: string}
  in --json: {type: boolean, default: false, is: a flag}
ratchet connections list:
  in --project: {type: string}
  in --json: {type: boolean, default: false, is: a flag}
ratchet connections preview:
  in argument 1: {type: string, required: true}
  in --service: {type: string}
  in --root-name: {type: string}
  in --agent: {type: string}
  in --attribute: {type: string, format: pair, many: true}
  in --since: {type: string, format: moment}
  in --until: {type: string, format: moment}
  in --max-traces: {type: integer, default: 20, minimum: 1, maximum: 100}
  in --project: {type: string}
  in --json: {type: boolean, default: false, is: a flag}
ratchet connections pull:
  in argument 1: {type: string, required: true}
  in --since: {type: string, format: moment}
  in --until: {type: string, format: moment}
  in --max-traces: {type: integer, default: 100, minimum: 1}
  in --auto-resume: {type: boolean, default: false, is: a flag}
  in --project: {type: string}
  in --json: {type: boolean, default: false, is: a flag}
ratchet connections remove:
  in argument 1: {type: string, required: true}
  in --project: {type: string}
ratchet connections test:
  in argument 1: {type: string, required: true}
  in --project: {type: string}
  in --json: {type: boolean, default: false, is: a flag}
ratchet cycle:
  in --json: {type: boolean, default: false, is: a flag}
  in no subcommand: {}
ratchet cycle health:
  in --json: {type: boolean, default: false, is: a flag}
ratchet cycle list:
  in --limit: {type: integer, default: 20, minimum: 1, maximum: 1000}
  in --json: {type: boolean, default: false, is: a flag}
ratchet datasets:
  in --project: {type: string}
  in --json: {type: boolean, default: false, is: a flag}
  in no subcommand: {}
ratchet datasets add:
  in argument 1: {type: string, required: true}
  in --input: {type: string}
  in --expected: {type: string}
  in --set: {type: string, many: true}
  in --project: {type: string}
  in --json: {type: boolean, default: false, is: a flag}
ratchet datasets cases:
  in argument 1: {type: string, required: true}
  in --search: {type: string}
  in --split: {type: string, enum: [train, validation, holdout]}
  in --project: {type: string}
  in --json: {type: boolean, default: false, is: a flag}
ratchet datasets delete:
  in argument 1: {type: string, required: true}
  in --project: {type: string}
  in --json: {type: boolean, default: false, is: a flag}
ratchet datasets edit:
  in argument 1: {type: string, required: true}
  in argument 2: {type: integer, required: true}
  in --input: {type: string}
  in --expected: {type: string}
  in --set: {type: string, many: true}
  in --project: {type: string}
  in --json: {type: boolean, default: false, is: a flag}
ratchet datasets export:
  in argument 1: {type: string, required: true}
  in argument 2: {type: string, format: file, required: true}
  in --split: {type: string, enum: [train, validation, holdout]}
  in --project: {type: string}
ratchet datasets fresh-holdout:
  in argument 1: {type: string, required: true}
  in --project: {type: string}
  in --json: {type: boolean, default: false, is: a flag}
ratchet datasets from-brain:
  in argument 1: {type: string}
  in --count: {type: integer, default: 150}
  in --label: {type: string}
  in --details: {type: string}
  in --max-cost-usd: {type: number}
  in --project: {type: string}
  in --json: {type: boolean, default: false, is: a flag}
ratchet datasets from-traces:
  in argument 1: {type: string}
  in --limit: {type: integer, default: 500}
  in --issue: {type: string}
  in --low-score: {type: string}
  in --below: {type: number}
  in --errors: {type: boolean, default: false, is: a flag}
  in --since: {type: string, format: moment}
  in --until: {type: string, format: moment}
  in --project: {type: string}
  in --json: {type: boolean, default: false, is: a flag}
ratchet datasets import:
  in argument 1: {type: string, format: file, required: true}
  in --input-column: {type: string}
  in --expected-column: {type: string}
  in --group-column: {type: string}
  in --version-of: {type: string}
  in --project: {type: string}
  in --json: {type: boolean, default: false, is: a flag}
ratchet datasets list:
  in --project: {type: string}
  in --json: {type: boolean, default: false, is: a flag}
ratchet datasets remove:
  in argument 1: {type: string, required: true}
  in argument 2: {type: integer, required: true}
  in --project: {type: string}
  in --json: {type: boolean, default: false, is: a flag}
ratchet datasets rename:
  in argument 1: {type: string, required: true}
  in argument 2: {type: string, required: true}
  in --project: {type: string}
  in --json: {type: boolean, default: false, is: a flag}
ratchet datasets restore:
  in argument 1: {type: string, required: true}
  in argument 2: {type: integer, required: true}
  in --project: {type: string}
  in --json: {type: boolean, default: false, is: a flag}
ratchet datasets review:
  in argument 1: {type: string, required: true}
  in --all: {type: boolean, default: false, is: a flag}
  in --add-to: {type: string}
  in --project: {type: string}
  in --json: {type: boolean, default: false, is: a flag}
ratchet datasets versions:
  in argument 1: {type: string, required: true}
  in --project: {type: string}
  in --json: {type: boolean, default: false, is: a flag}
ratchet demo:
  in --yes: {type: boolean, default: false, is: a flag}
  in -y: {type: boolean, default: false, is: a flag}
  in --continue: {type: boolean, default: false, is: a flag}
  in --max-calls: {type: integer, default: 350, minimum: 1}
  in --json: {type: boolean, default: false, is: a flag}
ratchet deployments: {}
ratchet deployments list:
  in argument 1: {type: string}
  in --project: {type: string}
  in --json: {type: boolean, default: false, is: a flag}
ratchet deployments record:
  in argument 1: {type: string}
  in --release: {type: string, required: true}
  in --environment: {type: string, default: production}
  in --revision: {type: string}
  in --at: {type: string}
  in --improvement: {type: string}
  in --rollback: {type: string, is: a flag}
  in --project: {type: string}
  in --json: {type: boolean, default: false, is: a flag}
ratchet deployments time:
  in argument 1: {type: string, format: uuid, required: true}
  in argument 2: {type: string, required: true}
  in --json: {type: boolean, default: false, is: a flag}
ratchet deployments withdraw:
  in argument 1: {type: string, format: uuid, required: true}
  in --json: {type: boolean, default: false, is: a flag}
ratchet doctor:
  in --json: {type: boolean, default: false, is: a flag}
ratchet down: {}
ratchet eval:
  in argument 1: {type: string, format: path, default: .}
  in --project: {type: string}
  in --agent: {type: string}
  in --revision: {type: string, default: HEAD}
  in --against: {type: string}
  in --min-score: {type: number, minimum: 0, maximum: 1}
  in --freeze-from: {type: string}
  in --evaluator: {type: string, format: uuid}
  in --with-train: {type: boolean, default: false, is: a flag}
  in --repeats: {type: integer, minimum: 1, maximum: 20}
  in --yes: {type: boolean, default: false, is: a flag}
  in --max-calls: {type: integer, minimum: 1}
  in --max-seconds: {type: number, exclusiveMinimum: 0}
  in --max-cost-usd: {type: number, exclusiveMinimum: 0}
  in --json: {type: boolean, default: false, is: a flag}
ratchet fix:
  in argument 1: {type: string, format: path}
  in --issue: {type: string}
  in --trace: {type: string}
  in --description: {type: string}
  in -d: {type: string}
  in --agent: {type: string}
  in --project: {type: string}
  in --editor: {type: string}
  in --max-calls: {type: integer, default: 1000, minimum: 1}
  in --max-seconds: {type: number, exclusiveMinimum: 0}
  in --max-cost-usd: {type: number, exclusiveMinimum: 0}
  in --quality-margin: {type: number, default: 0.1, exclusiveMinimum: 0, maximum: 1}
  in --auto-resume: {type: boolean, default: false, is: a flag}
  in --json: {type: boolean, default: false, is: a flag}
ratchet improvements:
  in --project: {type: string}
  in --agent: {type: string}
  in --json: {type: boolean, default: false, is: a flag}
  in no subcommand: {}
ratchet improvements list:
  in --project: {type: string}
  in --agent: {type: string}
  in --json: {type: boolean, default: false, is: a flag}
ratchet improvements patch:
  in argument 1: {type: string, required: true}
  in --with-test: {type: boolean, default: false, is: a flag}
ratchet improvements pull-request:
  in argument 1: {type: string, required: true}
  in --base: {type: string}
  in --remote: {type: string}
  in --provider: {type: string, enum: [github, gitlab]}
  in --api-url: {type: string}
  in --with-test: {type: boolean, default: false, is: a flag}
  in --dry-run: {type: boolean, default: false, is: a flag}
  in --json: {type: boolean, default: false, is: a flag}
ratchet improvements review:
  in argument 1: {type: string, required: true}
ratchet improvements select:
  in argument 1: {type: string, required: true}
  in --branch: {type: boolean, default: false, is: a flag}
  in --name: {type: string}
  in --with-test: {type: boolean, default: false, is: a flag}
  in --json: {type: boolean, default: false, is: a flag}
ratchet improvements show:
  in argument 1: {type: string, required: true}
  in --json: {type: boolean, default: false, is: a flag}
ratchet improvements verify:
  in argument 1: {type: string, required: true}
  in --max-calls: {type: integer, default: 1000, minimum: 1}
  in --max-seconds: {type: number, exclusiveMinimum: 0}
  in --max-cost-usd: {type: number, exclusiveMinimum: 0}
  in --json: {type: boolean, default: false, is: a flag}
ratchet init:
  in argument 1: {type: string, format: path, default: .}
  in --json: {type: boolean, default: false, is: a flag}
ratchet issues:
  in --project: {type: string}
  in --all: {type: boolean, default: false, is: a flag}
  in --json: {type: boolean, default: false, is: a flag}
  in no subcommand: {}
ratchet issues close:
  in argument 1: {type: string, required: true}
  in --note: {type: string}
  in --json: {type: boolean, default: false, is: a flag}
ratchet issues ignore:
  in argument 1: {type: string, required: true}
  in --note: {type: string}
  in --json: {type: boolean, default: false, is: a flag}
ratchet issues list:
  in --project: {type: string}
  in --all: {type: boolean, default: false, is: a flag}
  in --json: {type: boolean, default: false, is: a flag}
ratchet issues reopen:
  in argument 1: {type: string, required: true}
  in --note: {type: string}
  in --json: {type: boolean, default: false, is: a flag}
ratchet issues review:
  in argument 1: {type: string, required: true}
  in argument 2: {type: string, required: true}
  in argument 3: {type: string, required: true, enum: [recurs, absent]}
  in --note: {type: string}
  in --json: {type: boolean, default: false, is: a flag}
ratchet issues rule:
  in argument 1: {type: string, required: true}
  in --name: {type: string}
  in --status: {type: string, enum: [ok, error, unset]}
  in --contains: {type: string}
  in --withdraw: {type: boolean, default: false, is: a flag}
  in --json: {type: boolean, default: false, is: a flag}
ratchet issues show:
  in argument 1: {type: string, required: true}
  in --json: {type: boolean, default: false, is: a flag}
ratchet keys: {}
ratchet keys create:
  in argument 1: {type: string, required: true}
  in --scope: {type: string, required: true, enum: [admin, read, agent]}
  in --project: {type: string}
  in --json: {type: boolean, default: false, is: a flag}
ratchet keys list:
  in --json: {type: boolean, default: false, is: a flag}
ratchet keys rename:
  in argument 1: {type: string, required: true}
  in --key: {type: string, format: uuid}
  in --json: {type: boolean, default: false, is: a flag}
ratchet keys revoke:
  in argument 1: {type: string, format: uuid, required: true}
ratchet lessons:
  in --project: {type: string}
  in --agent: {type: string}
  in --search: {type: string}
  in --kind: {type: string, enum: [verified, not_verified, failed, rejected, improved, regressed]}
  in --all: {type: boolean, default: false, is: a flag}
  in --json: {type: boolean, default: false, is: a flag}
  in no subcommand: {}
ratchet lessons list:
  in --project: {type: string}
  in --agent: {type: string}
  in --search: {type: string}
  in --kind: {type: string, enum: [verified, not_verified, failed, rejected, improved, regressed]}
  in --all: {type: boolean, default: false, is: a flag}
  in --json: {type: boolean, default: false, is: a flag}
ratchet lessons restore:
  in argument 1: {type: string, required: true}
  in --json: {type: boolean, default: false, is: a flag}
ratchet lessons retire:
  in argument 1: {type: string, required: true}
  in --reason: {type: string}
  in --json: {type: boolean, default: false, is: a flag}
ratchet lessons show:
  in argument 1: {type: string, required: true}
  in --json: {type: boolean, default: false, is: a flag}
ratchet logs:
  in argument 1: {type: string, many: true}
  in --lines: {type: integer, default: 20, minimum: 0}
  in -n: {type: integer, default: 20, minimum: 0}
  in --follow: {type: boolean, is: a flag}
  in -f: {type: boolean, is: a flag}
  in --no-follow: {type: boolean, is: a flag}
ratchet mcp:
  in --tools: {type: string, default: core}
ratchet monitors:
  in --json: {type: boolean, default: false, is: a flag}
  in no subcommand: {}
ratchet monitors add:
  in argument 1: {type: string}
  in --environment: {type: string, default: production}
  in --project: {type: string}
  in --connection: {type: string}
  in --interval-minutes: {type: number}
  in --max-traces: {type: integer}
  in --catch-up-days: {type: number}
  in --auto-resume: {type: boolean, is: a flag}
  in --no-auto-resume: {type: boolean, is: a flag}
  in --diagnose: {type: boolean, is: a flag}
  in --no-diagnose: {type: boolean, is: a flag}
  in --scoring-usd: {type: number}
  in --scoring-traces: {type: integer}
  in --json: {type: boolean, default: false, is: a flag}
ratchet monitors analyze:
  in argument 1: {type: string}
  in --max-traces: {type: integer}
  in --catch-up-days: {type: number}
  in --json: {type: boolean, default: false, is: a flag}
ratchet monitors change:
  in argument 1: {type: string}
  in --environment: {type: string}
  in --stored: {type: boolean, default: false, is: a flag}
  in --connection: {type: string}
  in --interval-minutes: {type: number}
  in --max-traces: {type: integer}
  in --catch-up-days: {type: number}
  in --auto-resume: {type: boolean, is: a flag}
  in --no-auto-resume: {type: boolean, is: a flag}
  in --diagnose: {type: boolean, is: a flag}
  in --no-diagnose: {type: boolean, is: a flag}
  in --scoring-usd: {type: number}
  in --scoring-traces: {type: integer}
  in --json: {type: boolean, default: false, is: a flag}
ratchet monitors enable:
  in argument 1: {type: string}
  in --json: {type: boolean, default: false, is: a flag}
ratchet monitors judged:
  in argument 1: {type: string}
  in --json: {type: boolean, default: false, is: a flag}
ratchet monitors list:
  in --json: {type: boolean, default: false, is: a flag}
ratchet monitors measure:
  in argument 1: {type: string, required: true, enum: [latency_ms, cost_usd, model_cost_usd, tokens, quality, failure_rate, issue_recurrence, tool_error_rate]}
  in --monitor: {type: string}
  in --aggregation: {type: string, enum: [mean, p95]}
  in --direction: {type: string, enum: [lower, higher]}
  in --threshold: {type: number}
  in --current-hours: {type: number}
  in --reference-hours: {type: number}
  in --min-samples: {type: integer}
  in --min-coverage: {type: number}
  in --score-key: {type: string}
  in --rubric: {type: string}
  in --issue: {type: string}
  in --allow-brain-reviews: {type: boolean, default: false, is: a flag}
  in --unset-is-ok: {type: boolean, default: false, is: a flag}
  in --settle-minutes: {type: number}
  in --cohorts: {type: string, is: 2 values}
  in --population: {type: string, format: loads}
  in --name: {type: string}
  in --accept: {type: boolean, default: false, is: a flag}
  in --json: {type: boolean, default: false, is: a flag}
ratchet monitors pause:
  in argument 1: {type: string}
  in --json: {type: boolean, default: false, is: a flag}
ratchet monitors remove:
  in argument 1: {type: string}
  in --json: {type: boolean, default: false, is: a flag}
ratchet monitors retire:
  in argument 1: {type: string, required: true}
  in --monitor: {type: string}
  in --json: {type: boolean, default: false, is: a flag}
ratchet monitors show:
  in argument 1: {type: string}
  in --observations: {type: integer, default: 1, minimum: 1, maximum: 1000}
  in --json: {type: boolean, default: false, is: a flag}
ratchet monitors suggest:
  in argument 1: {type: string}
  in --json: {type: boolean, default: false, is: a flag}
ratchet notifications: {}
ratchet notifications acknowledge:
  in argument 1: {type: string, format: uuid, required: true, many: true}
ratchet notifications add:
  in argument 1: {type: string, required: true, enum: [telegram, slack, webhook]}
  in --name: {type: string}
  in --chat-id: {type: string}
  in --json: {type: boolean, default: false, is: a flag}
ratchet notifications alerts:
  in --all: {type: boolean, default: false, is: a flag}
  in --limit: {type: integer, default: 20, minimum: 1, maximum: 1000}
  in --json: {type: boolean, default: false, is: a flag}
ratchet notifications list:
  in --json: {type: boolean, default: false, is: a flag}
ratchet notifications remove:
  in argument 1: {type: string, required: true}
ratchet notifications resend:
  in argument 1: {type: string, required: true}
  in --alert: {type: string, format: uuid}
  in --json: {type: boolean, default: false, is: a flag}
ratchet notifications test:
  in argument 1: {type: string, required: true}
  in --json: {type: boolean, default: false, is: a flag}
ratchet open:
  in --json: {type: boolean, default: false, is: a flag}
ratchet optimize:
  in argument 1: {type: string, format: path}
  in --agent: {type: string}
  in --goal: {type: string, enum: [quality, reliability, latency, cost, custom], default: quality}
  in --issue: {type: string}
  in --details: {type: string}
  in --cases: {type: string, format: path}
  in --input-column: {type: string}
  in --expected-column: {type: string}
  in --group-column: {type: string}
  in --dataset: {type: string}
  in --scorer: {type: string}
  in --env: {type: string, many: true}
  in --agent-model: {type: string}
  in --editor: {type: string}
  in --min-effect: {type: number, minimum: 0, maximum: 1}
  in --quality-margin: {type: number, minimum: 0, maximum: 1}
  in --repeats: {type: integer, minimum: 1, maximum: 20}
  in --max-calls: {type: integer, default: 1000, minimum: 1}
  in --max-seconds: {type: number, exclusiveMinimum: 0}
  in --max-cost-usd: {type: number, exclusiveMinimum: 0}
  in --yes: {type: boolean, default: false, is: a flag}
  in --auto-resume: {type: boolean, default: false, is: a flag}
  in --json: {type: boolean, default: false, is: a flag}
ratchet prompts: {}
ratchet prompts activate:
  in argument 1: {type: string, required: true}
  in argument 2: {type: integer, required: true, minimum: 1, maximum: 2147483647}
  in --json: {type: boolean, default: false, is: a flag}
ratchet prompts diff:
  in argument 1: {type: string, required: true}
  in argument 2: {type: integer, required: true, minimum: 1, maximum: 2147483647}
  in --against: {type: integer, minimum: 1, maximum: 2147483647}
  in --json: {type: boolean, default: false, is: a flag}
ratchet prompts list:
  in argument 1: {type: string}
  in --json: {type: boolean, default: false, is: a flag}
ratchet prompts push:
  in argument 1: {type: string, required: true}
  in argument 2: {type: string, format: filename, required: true}
  in --project: {type: string}
  in --json: {type: boolean, default: false, is: a flag}
ratchet prompts rollback:
  in argument 1: {type: string, required: true}
  in --replaces: {type: integer, minimum: 1, maximum: 2147483647}
  in --json: {type: boolean, default: false, is: a flag}
ratchet prompts show:
  in argument 1: {type: string, required: true}
  in argument 2: {type: integer, minimum: 1, maximum: 2147483647}
  in --json: {type: boolean, default: false, is: a flag}
ratchet proposals:
  in --state: {type: string, enum: [testing, pending, approved, rejected, stale]}
  in --agent: {type: string}
  in --json: {type: boolean, default: false, is: a flag}
  in no subcommand: {}
ratchet proposals approve:
  in argument 1: {type: string, required: true}
  in --json: {type: boolean, default: false, is: a flag}
ratchet proposals list:
  in --state: {type: string, enum: [testing, pending, approved, rejected, stale]}
  in --agent: {type: string}
  in --json: {type: boolean, default: false, is: a flag}
ratchet proposals reject:
  in argument 1: {type: string, required: true}
  in --reason: {type: string}
  in --json: {type: boolean, default: false, is: a flag}
ratchet proposals show:
  in argument 1: {type: string, required: true}
  in --json: {type: boolean, default: false, is: a flag}
ratchet restore:
  in argument 1: {type: string, format: path, required: true}
ratchet rubric:
  in --project: {type: string}
  in --agent: {type: string}
  in --json: {type: boolean, default: false, is: a flag}
  in no subcommand: {}
ratchet rubric edit:
  in argument 1: {type: string, many: true}
  in --project: {type: string}
  in --agent: {type: string}
  in --json: {type: boolean, default: false, is: a flag}
ratchet rubric list:
  in --project: {type: string}
  in --agent: {type: string}
  in --json: {type: boolean, default: false, is: a flag}
ratchet rubric review:
  in argument 1: {type: string, required: true}
  in --good: {type: boolean, required: true, is: a flag}
  in --bad: {type: boolean, required: true, is: a flag}
  in --note: {type: string}
  in --json: {type: boolean, default: false, is: a flag}
ratchet rubric runs:
  in --project: {type: string}
  in --agent: {type: string}
  in --json: {type: boolean, default: false, is: a flag}
ratchet scan:
  in argument 1: {type: string, format: path, default: .}
  in --json: {type: boolean, default: false, is: a flag}
ratchet secrets:
  in --project: {type: string}
  in --json: {type: boolean, default: false, is: a flag}
  in no subcommand: {}
ratchet secrets list:
  in --project: {type: string}
  in --json: {type: boolean, default: false, is: a flag}
ratchet secrets remove:
  in argument 1: {type: string, required: true}
  in --project: {type: string}
  in --json: {type: boolean, default: false, is: a flag}
ratchet service: {}
ratchet service install: {}
ratchet service remove: {}
ratchet status:
  in --json: {type: boolean, default: false, is: a flag}
ratchet tasks:
  in --json: {type: boolean, default: false, is: a flag}
  in no subcommand: {}
ratchet tasks answer:
  in argument 1: {type: string, format: uuid, required: true}
  in argument 2: {type: string, required: true}
  in --json: {type: boolean, default: false, is: a flag}
ratchet tasks cancel:
  in argument 1: {type: string, format: uuid, required: true}
  in --json: {type: boolean, default: false, is: a flag}
ratchet tasks discard:
  in argument 1: {type: string, format: uuid, required: true}
  in --json: {type: boolean, default: false, is: a flag}
ratchet tasks list:
  in --json: {type: boolean, default: false, is: a flag}
ratchet tasks pause:
  in argument 1: {type: string, format: uuid, required: true}
  in --json: {type: boolean, default: false, is: a flag}
ratchet tasks resume:
  in argument 1: {type: string, format: uuid, required: true}
  in --json: {type: boolean, default: false, is: a flag}
ratchet tasks rollout:
  in argument 1: {type: string, format: uuid, required: true}
  in --json: {type: boolean, default: false, is: a flag}
ratchet tasks rollouts:
  in argument 1: {type: string, format: uuid, required: true}
  in --split: {type: string, enum: [train, validation, holdout]}
  in --limit: {type: integer, default: 50, minimum: 1, maximum: 1000}
  in --json: {type: boolean, default: false, is: a flag}
ratchet tasks show:
  in argument 1: {type: string, format: uuid, required: true}
  in --json: {type: boolean, default: false, is: a flag}
ratchet traces: {}
ratchet traces budget:
  in argument 1: {type: string, format: _size}
  in --project: {type: string}
  in --json: {type: boolean, default: false, is: a flag}
ratchet traces delete:
  in --before: {type: string, format: moment, required: true}
  in --project: {type: string}
  in --dry-run: {type: boolean, default: false, is: a flag}
  in --yes: {type: boolean, default: false, is: a flag}
  in --json: {type: boolean, default: false, is: a flag}
ratchet traces import:
  in argument 1: {type: string, format: file, required: true}
  in --project: {type: string}
  in --date-order: {type: string, enum: [day_first, month_first]}
  in --decimal-mark: {type: string, enum: [point, comma]}
  in --latency-unit: {type: string, enum: [s, ms, us, ns]}
  in --time-zone: {type: string}
  in --json: {type: boolean, default: false, is: a flag}
ratchet traces list:
  in --project: {type: string}
  in --search: {type: string}
  in --status: {type: string, enum: [ok, error, unset]}
  in --failed: {type: boolean, is: a flag}
  in --since: {type: string, format: moment}
  in --until: {type: string, format: moment}
  in --service: {type: string}
  in --environment: {type: string}
  in --release: {type: string}
  in --revision: {type: string}
  in --limit: {type: integer, default: 20, minimum: 1, maximum: 1000}
  in --cursor: {type: string}
  in --json: {type: boolean, default: false, is: a flag}
ratchet traces show:
  in argument 1: {type: string, required: true}
  in --project: {type: string}
  in --full: {type: boolean, default: false, is: a flag}
  in --json: {type: boolean, default: false, is: a flag}
ratchet up:
  in --port: {type: integer, minimum: 1, maximum: 65535}
  in --host: {type: string}
  in --workers: {type: integer, minimum: 1, maximum: 16}
  in --foreground: {type: boolean, default: false, is: a flag}
  in --reset: {type: boolean, default: false, is: a flag}
  in --json: {type: boolean, default: false, is: a flag}
ratchet worker:
  in --cases: {type: integer, minimum: 1, maximum: 32}
