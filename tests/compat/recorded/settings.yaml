# Written by `python -m tests.compat.snapshots`.
environment:
  in RATCHET_HOME: {type: string, format: path}
  in RATCHET_CACHE: {type: string, format: path}
  in RATCHET_HOST: {type: string, default: 127.0.0.1}
  in RATCHET_PORT: {type: integer null, minimum: 1, maximum: 65535}
  in RATCHET_URL: {type: null string}
  in RATCHET_ALLOWED_HOSTS: {type: string, default: ''}
  in RATCHET_AUTH: {type: string, enum: ['on', 'off'], default: 'on'}
  in RATCHET_SANDBOX: {type: string, enum: [auto, 'off', bubblewrap, landlock, seatbelt], default: auto}
  in RATCHET_SANDBOX_WRITABLE: {type: string, default: ''}
  in RATCHET_PROJECTS_DIR: {type: null string, format: path}
  in RATCHET_DATABASE_URL: {type: null string}
  in RATCHET_REDIS_URL: {type: null string}
  in RATCHET_FLOWER_URL: {type: null string}
  in LOOP_KEY: {type: null string}
  in RATCHET_SECRET_KEY: {type: null string}
  in RATCHET_LEASE_SECONDS: {type: number, default: 30, exclusiveMinimum: 0}
  in RATCHET_WORKERS: {type: integer, default: 1, minimum: 1, maximum: 16}
  in RATCHET_WORKER_CASES: {type: integer, default: 32, minimum: 1, maximum: 32}
  in RATCHET_MODEL: {type: null string}
  in RATCHET_MODEL_URL: {type: null string}
  in RATCHET_MODEL_KEY: {type: null string}
  in RATCHET_MODEL_PRICES: {type: null string}
  in RATCHET_EDITOR: {type: null string}
  in RATCHET_PUBLIC_URL: {type: null string}
  in RATCHET_OPENAI_URL: {type: null string}
  in RATCHET_OPENAI_KEY: {type: null string}
  in RATCHET_ANTHROPIC_URL: {type: null string}
  in RATCHET_ANTHROPIC_KEY: {type: null string}
  in RATCHET_GEMINI_URL: {type: null string}
  in RATCHET_GEMINI_KEY: {type: null string}
  in RATCHET_AZURE_URL: {type: null string}
  in RATCHET_AZURE_KEY: {type: null string}
  in RATCHET_BEDROCK_URL: {type: null string}
  in RATCHET_BEDROCK_KEY: {type: null string}
  in RATCHET_MISTRAL_URL: {type: null string}
  in RATCHET_MISTRAL_KEY: {type: null string}
  in RATCHET_DEEPSEEK_URL: {type: null string}
  in RATCHET_DEEPSEEK_KEY: {type: null string}
  in RATCHET_OPENROUTER_URL: {type: null string}
  in RATCHET_OPENROUTER_KEY: {type: null string}
  in RATCHET_OLLAMA_URL: {type: null string}
  in RATCHET_OLLAMA_KEY: {type: null string}
  in RATCHET_VLLM_URL: {type: null string}
  in RATCHET_VLLM_KEY: {type: null string}
  in CYCLE_ENABLED: {type: boolean, default: true}
  in CYCLE_MINUTES: {type: number, default: 60, exclusiveMinimum: 0, maximum: 525600}
  in CYCLE_MIN_EVENTS: {type: integer, default: 5, minimum: 1}
  in REWARD_THRESHOLD: {type: number string, default: '0.2'}
  in ERROR_ESCALATE: {type: number string, default: '0.15', minimum: 0.0, maximum: 1.0}
  in TRACE_URL: {type: null string}
  in TRACE_KEY: {type: null string}
  in LEARN_URL: {type: null string}
  in LEARN_KEY: {type: null string}
  in NEXUS_URL: {type: null string}
  in NEXUS_KEY: {type: null string}
  in PROMPTS_URL: {type: null string}
  in PROMPTS_KEY: {type: null string}
  in RELAY_URL: {type: null string}
  in RELAY_KEY: {type: null string}
  in TELEGRAM_BOT_TOKEN: {}
  in TELEGRAM_CHAT_ID: {}
  in TELEGRAM_API_URL: {}
  in SLACK_WEBHOOK_URL: {}
  in LANGFUSE_BASE_URL: {}
  in LANGFUSE_HOST: {}
  in LANGFUSE_PUBLIC_KEY: {}
  in LANGFUSE_SECRET_KEY: {}
  in LANGSMITH_ENDPOINT: {}
  in LANGCHAIN_ENDPOINT: {}
  in LANGSMITH_API_KEY: {}
  in PHOENIX_COLLECTOR_ENDPOINT: {}
  in PHOENIX_API_KEY: {}
  in BRAINTRUST_API_URL: {}
  in BRAINTRUST_API_KEY: {}
ratchet.toml:
  in agent: {type: object, closed: true}
  in agent.run: {type: string}
  in agent.callable: {type: string}
  in agent.prompts: {type: array, default: []}
  in agent.prompts.*: {type: string}
  in agent.cases: {type: string}
  in agent.scorer: {type: string, enum: [exact, contains, regex, json, numeric, assertions, judge, command, tools, none]}
  in agent.setup: {type: string}
  in agent.copy: {type: array, default: []}
  in agent.copy.*: {type: string}
  in agent.checks: {type: array, default: []}
  in agent.checks.*: {type: string}
  in agent.env: {type: array, default: []}
  in agent.env.*: {type: string}
  in agent.model: {type: string}
  in agent.replay: {type: boolean, default: false}
  in agent.write_tools: {type: array, default: []}
  in agent.write_tools.*: {type: string}
  in agent.live_tools: {type: array, default: []}
  in agent.live_tools.*: {type: string}
  in agent.max_tool_rounds: {type: integer, minimum: 1, maximum: 10000, default: 100}
  in agent.timeout: {type: number, minimum: 0.0, maximum: 86400.0, default: 60}
  in agent.concurrency: {type: integer, minimum: 1, maximum: 32}
  in agent.repeats: {type: integer, minimum: 1, maximum: 20, default: 1}
  in agent.owns: {type: array, default: []}
  in agent.owns.*: {type: string}
  in agent.swaps: {default: {}}
  in agent.prompt_values: {default: {}}
  in agent.pattern: {type: string}
  in agent.fields: {type: array, default: []}
  in agent.fields.*: {type: string}
  in agent.tolerance: {type: number, minimum: 0.0, default: 0}
  in agent.relative_tolerance: {type: number, minimum: 0.0, default: 0}
  in agent.rubric: {type: string}
  in agent.judge: {type: string}
  in agent.score_command: {type: string}
  in agent.answer_scorer: {type: string}
  in agent.user_model: {type: string}
  in agent.user_prompt: {type: string}
  in agent.max_turns: {type: integer, minimum: 1, maximum: 200, default: 30}
