# Written by `python -m tests.compat.snapshots`.
--tools:
  out access: {enum: [create_key, list_audit_entries, list_keys, rename_key, revoke_key]}
  out activity: {enum: [list_activity]}
  out agent_memory: {enum: [forget_memory, recall_memory, record_memory]}
  out agents: {enum: [add_agent, detect_agents, edit_agent, exclude_agent, get_agent, get_agent_prompt, include_agent, join_agent, list_agents, list_slots, list_twins, refresh_project, set_quoting]}
  out assessment: {enum: [assess_project, list_recommendations]}
  out connections: {enum: [add_connection, change_connection, get_acquisition, get_connection, list_acquisitions, list_connections, list_providers, preview_connection, pull_traces, remove_connection, test_connection]}
  out core: {enum: [add_dataset, add_dataset_from_traces, add_monitor, add_project, analyze_now, answer_task, assess_project, cancel_task, create_branch, define_measurement, detect_agents, edit_agent, fix, get_improvement, get_issue, get_patch, get_proposal, get_task, get_trace, go, list_agents, list_attempts, list_improvements, list_issues, list_lessons, list_monitors, list_observations, list_projects, list_recommendations, list_tasks, list_traces, loop_approve, loop_cycles, loop_health, loop_proposals, loop_reject, loop_status, loop_trigger, record_deployment, select_improvement]}
  out cycles: {enum: [get_cycle, list_cycle_health, loop_cycles, loop_health, loop_status, loop_trigger]}
  out datasets: {enum: [accept_answers, add_case, add_dataset, add_dataset_from_brain, add_dataset_from_traces, add_fresh_holdout, delete_dataset, edit_case, export_dataset, get_dataset, list_cases, list_dataset_changes, list_dataset_versions, list_datasets, remove_case, rename_dataset, restore_dataset, review_answers]}
  out deployments: {enum: [enter_deployment_time, get_deployment, get_improvement_facts, list_deployments, record_deployment, withdraw_deployment]}
  out evaluate: {enum: [evaluate]}
  out events: {enum: [add_events, list_events]}
  out evidence: {enum: [delete_evidence, get_evidence, list_evidence_gaps, set_evidence_budget]}
  out go: {enum: [go, preview_go, verify_again]}
  out improvements: {enum: [create_branch, create_pull_request, edit_rubric, get_attempt, get_improvement, get_next_pair, get_patch, get_rollout, list_attempts, list_graded_runs, list_improvements, list_rollouts, list_rubrics, preview_pull_request, review_pair, review_rollout, select_improvement, start_blind_review, undo_pair_review]}
  out issues: {enum: [accept_review_rule, close_issue, get_issue, ignore_issue, list_issues, list_occurrences, list_reviews, reopen_issue, review_trace, withdraw_review_rule]}
  out lessons: {enum: [get_lesson, list_lesson_uses, list_lesson_versions, list_lessons, list_task_lessons, restore_lesson, retire_lesson]}
  out loop: {enum: [loop_approve, loop_cycles, loop_health, loop_proposals, loop_reject, loop_status, loop_trigger]}
  out measurements: {enum: [accept_measurement, define_measurement, get_measurement, get_measurement_chart, get_measurement_trial, list_measurements, retire_measurement, suggest_measurements]}
  out model: {enum: [clear_model, get_model, set_model, test_model]}
  out monitors: {enum: [add_monitor, analyze_now, change_monitor, enable_monitor, get_monitor, list_agent_monitors, list_judged_traces, list_monitors, pause_monitor, remove_monitor]}
  out notifications: {enum: [acknowledge_alert, acknowledge_alerts_up_to, add_channel, get_alert, get_channel, list_alerts, list_channels, list_deliveries, remove_channel, resend_alerts, test_channel]}
  out observations: {enum: [get_observation, list_compared_traces, list_comparisons, list_observations, list_series]}
  out overview: {enum: [dismiss_setup, get_addresses, get_detection, get_setup, list_agent_summaries, list_needs, list_project_summaries]}
  out projects: {enum: [add_project, get_project, grant_secret, list_projects, list_secrets, remove_secret, revoke_secret, set_secrets]}
  out prompts: {enum: [activate_prompt, add_prompt, diff_prompt, get_prompt, get_prompt_version, list_prompt_versions, list_prompts, roll_back_prompt]}
  out proposals: {enum: [get_proposal, loop_approve, loop_proposals, loop_reject]}
  out repairs: {enum: [fix, get_check, list_checks, retire_check]}
  out service: {enum: [diagnose_service, list_schedules]}
  out tasks: {enum: [answer_task, cancel_task, discard_task, get_task, get_task_subject, list_task_events, list_tasks, pause_task, resume_task]}
  out traces: {enum: [add_scores, get_trace, import_traces, list_trace_messages, list_trace_steps, list_traces, preview_selector, score_trace]}
accept_answers:
  in arguments: {type: object, closed: true}
  in arguments.dataset_id: {type: string, required: true, format: uuid}
  in arguments.labels: {type: array null}
  in arguments.labels.*: {type: object, closed: true, shape: Label}
  in arguments.accept_all: {type: boolean, default: false}
  in arguments.add_to: {type: null string, format: uuid}
  out result: {type: object, closed: true, shape: Dataset}
accept_measurement:
  in arguments: {type: object, closed: true}
  in arguments.measurement_id: {type: string, required: true, format: uuid}
  out result: {type: object, closed: true, shape: TriedMeasurement}
accept_review_rule:
  in arguments: {type: object, closed: true}
  in arguments.issue_id: {type: string, required: true, format: uuid}
  in arguments.name: {type: null string, minLength: 1, maxLength: 200}
  in arguments.status: {type: null string, enum: [ok, error, unset]}
  in arguments.contains: {type: null string, minLength: 1, maxLength: 200}
  out result: {type: object, closed: true, shape: Issue}
acknowledge_alert:
  in arguments: {type: object, closed: true}
  in arguments.alert_id: {type: string, required: true, format: uuid}
  out result: {type: object, closed: true, shape: Alert}
acknowledge_alerts_up_to:
  in arguments: {type: object, closed: true}
  in arguments.alert_id: {type: string, required: true, format: uuid}
  out result: {type: object, closed: true, shape: Alert}
activate_prompt:
  in arguments: {type: object, closed: true}
  in arguments.agent: {type: string, required: true, minLength: 1}
  in arguments.version: {type: integer, required: true, minimum: 0, maximum: 2147483647}
  in arguments.replaces: {type: integer null, minimum: 1, maximum: 2147483647}
  out result: {type: object, closed: true, shape: PromptVersion}
add_agent:
  in arguments: {type: object, closed: true}
  in arguments.project_id: {type: string, required: true, format: uuid}
  in arguments.name: {type: string, required: true}
  in arguments.prompts: {type: array, maxItems: 100}
  in arguments.prompts.*: {type: string}
  in arguments.owned_paths: {type: array, maxItems: 1000}
  in arguments.owned_paths.*: {type: string}
  in arguments.model: {type: null string}
  in arguments.tools: {type: array, maxItems: 1000}
  in arguments.tools.*: {type: string}
  in arguments.memory_store: {type: null string}
  in arguments.selector: {type: null object, closed: true, shape: Selector}
  out result: {type: object, closed: true, shape: Agent}
add_case:
  in arguments: {type: object, closed: true}
  in arguments.dataset_id: {type: string, required: true, format: uuid}
  in arguments.input: {}
  in arguments.expected: {}
  in arguments.also_accepted: {type: array null}
  in arguments.also_accepted.*: {}
  in arguments.assertions: {type: array null}
  in arguments.assertions.*: {type: object}
  in arguments.assertions.*.*: {}
  in arguments.turns: {type: array null}
  in arguments.turns.*: {}
  in arguments.user: {type: null string}
  in arguments.expected_tools: {type: array null}
  in arguments.expected_tools.*: {}
  in arguments.tools_in_order: {type: boolean null}
  in arguments.tool_results: {type: null object}
  in arguments.tool_results.*: {}
  in arguments.recorded_calls: {type: array null}
  in arguments.recorded_calls.*: {type: object}
  in arguments.recorded_calls.*.*: {}
  in arguments.tags: {type: array null}
  in arguments.tags.*: {type: string}
  in arguments.group: {type: null string}
  in arguments.typed: {type: object}
  in arguments.typed.*: {type: string}
  out result: {type: object, closed: true, shape: Dataset}
add_channel:
  in arguments: {type: object, closed: true, shape: NewChannel}
  out result: {type: object, closed: true, shape: Channel}
add_connection:
  in arguments: {type: object, closed: true}
  in arguments.project_id: {type: string, required: true, format: uuid}
  in arguments.name: {type: string, minLength: 1, maxLength: 200}
  in arguments.url: {type: string, minLength: 1, maxLength: 2000}
  in arguments.source_project: {type: string, minLength: 1, maxLength: 200}
  in arguments.workspace: {type: null string, minLength: 1, maxLength: 200}
  in arguments.credentials: {type: object}
  in arguments.credentials.*: {type: string, maxLength: 8000}
  in arguments.overlap_minutes: {type: integer, minimum: 0, maximum: 10080}
  in arguments.provider: {type: string, required: true, minLength: 1, maxLength: 200}
  out result: {type: object, closed: true, shape: Connection}
add_dataset:
  in arguments: {type: object, closed: true}
  in arguments.project_id: {type: string, required: true, format: uuid}
  in arguments.file: {type: object, required: true, closed: true}
  in arguments.file.name: {type: string, required: true, minLength: 1, maxLength: 255}
  in arguments.file.text: {type: string}
  in arguments.file.base64: {type: string}
  in arguments.input_column: {type: null string}
  in arguments.expected_column: {type: null string}
  in arguments.group_column: {type: null string}
  in arguments.path: {type: null string, pattern: '^(?:^/)'}
  in arguments.version_of: {type: null string, format: uuid}
  out result: {type: object, closed: true, shape: Dataset}
add_dataset_from_brain:
  in arguments: {type: object, closed: true}
  in arguments.agent_id: {type: string, required: true, format: uuid}
  in arguments.auto_resume: {type: boolean, default: false}
  in arguments.count: {type: integer, default: 150, minimum: 1, maximum: 5000}
  in arguments.dataset_id: {type: null string, format: uuid}
  in arguments.details: {type: null string, maxLength: 10000}
  in arguments.max_cost_usd: {type: null number, minimum: 0.0}
  in arguments.brain: {type: null object, closed: true, shape: Brain}
  in arguments.idempotency_key: {type: null string}
  out result: {type: object, closed: true, shape: Task}
add_dataset_from_traces:
  in arguments: {type: object, closed: true}
  in arguments.agent_id: {type: string, required: true, format: uuid}
  in arguments.limit: {type: integer, default: 500, minimum: 1, maximum: 5000}
  in arguments.since: {type: null string, format: date-time}
  in arguments.until: {type: null string, format: date-time}
  in arguments.issue_id: {type: null string, format: uuid}
  in arguments.score_key: {type: null string}
  in arguments.below: {type: null number}
  in arguments.errors: {type: boolean, default: false}
  out result: {type: object, closed: true, shape: Dataset}
add_events:
  in arguments: {type: object, closed: true, shape: AgentEvent}
  out result: {type: object, closed: true, shape: EventsTaken}
add_fresh_holdout:
  in arguments: {type: object, closed: true}
  in arguments.dataset_id: {type: string, required: true, format: uuid}
  out result: {type: object, closed: true, shape: Dataset}
add_monitor:
  in arguments: {type: object, closed: true}
  in arguments.agent_id: {type: string, required: true, format: uuid}
  in arguments.max_traces: {type: integer, minimum: 1, maximum: 10000000}
  in arguments.catch_up_days: {type: number, minimum: 0.01, maximum: 7.0}
  in arguments.environment: {type: string, required: true, pattern: '^(?:\S(.{0,198}\S)?$)'}
  in arguments.connection_id: {type: null string, format: uuid}
  in arguments.interval_minutes: {type: number, minimum: 1.0, maximum: 10080.0}
  in arguments.auto_resume: {type: boolean}
  in arguments.diagnose: {type: boolean}
  in arguments.scoring_usd: {type: number, minimum: 0.0, maximum: 10000.0}
  in arguments.scoring_traces: {type: integer, minimum: 1, maximum: 10000}
  in arguments.brain: {type: null object, closed: true, shape: Brain}
  in arguments.enabled: {type: boolean, default: true}
  out result: {type: object, closed: true, shape: Monitor}
add_project:
  in arguments: {type: object, closed: true, shape: NewProject}
  out result: {type: object, closed: true, shape: Project}
add_prompt:
  in arguments: {type: object, closed: true}
  in arguments.agent: {type: string, required: true, minLength: 1}
  in arguments.text: {type: string, required: true, pattern: '^(?:\s*\S)', maxLength: 200000}
  out result: {type: object, closed: true, shape: PromptVersion}
add_scores:
  in arguments: {type: object, closed: true}
  in arguments.project_id: {type: string, required: true, format: uuid}
  in arguments.scores: {type: array, required: true, maxItems: 10000}
  in arguments.scores.*: {type: object, closed: true, shape: Score}
  out result: {type: object, closed: true, shape: Outcome}
analyze_now:
  in arguments: {type: object, closed: true}
  in arguments.monitor_id: {type: string, required: true, format: uuid}
  in arguments.auto_resume: {type: boolean, default: false}
  in arguments.max_traces: {type: integer, minimum: 1, maximum: 10000000}
  in arguments.catch_up_days: {type: number, minimum: 0.01, maximum: 7.0}
  in arguments.idempotency_key: {type: null string}
  out result: {type: object, closed: true, shape: Task}
answer_task:
  in arguments: {type: object, closed: true}
  in arguments.task_id: {type: string, required: true, format: uuid}
  in arguments.answer: {type: string, required: true, minLength: 1, maxLength: 10000}
  out result: {type: object, closed: true, shape: Task}
assess_project:
  in arguments: {type: object, closed: true}
  in arguments.project_id: {type: string, required: true, format: uuid}
  in arguments.auto_resume: {type: boolean, default: false}
  in arguments.since: {type: null string, format: date-time}
  in arguments.until: {type: null string, format: date-time}
  in arguments.limit: {type: integer null, minimum: 1, maximum: 10000}
  in arguments.agent_id: {type: null string, format: uuid}
  in arguments.environment: {type: null string, minLength: 1, maxLength: 200}
  in arguments.trace_ids: {type: array null, minItems: 1, maxItems: 10000}
  in arguments.trace_ids.*: {type: string, minLength: 1, maxLength: 200}
  in arguments.connection_id: {type: null string, format: uuid}
  in arguments.pull: {type: boolean, default: true}
  in arguments.low_scores: {type: object}
  in arguments.low_scores.*: {type: null number}
  in arguments.diagnose: {type: boolean, default: true}
  in arguments.brain: {type: null object, closed: true, shape: Brain}
  in arguments.idempotency_key: {type: null string}
  out result: {type: object, closed: true, shape: Task}
cancel_task:
  in arguments: {type: object, closed: true}
  in arguments.task_id: {type: string, required: true, format: uuid}
  out result: {type: object, closed: true, shape: Task}
change_connection:
  in arguments: {type: object, closed: true}
  in arguments.connection_id: {type: string, required: true, format: uuid}
  in arguments.name: {type: string, minLength: 1, maxLength: 200}
  in arguments.url: {type: string, minLength: 1, maxLength: 2000}
  in arguments.source_project: {type: string, minLength: 1, maxLength: 200}
  in arguments.workspace: {type: null string, minLength: 1, maxLength: 200}
  in arguments.credentials: {type: object}
  in arguments.credentials.*: {type: string, maxLength: 8000}
  in arguments.overlap_minutes: {type: integer, minimum: 0, maximum: 10080}
  out result: {type: object, closed: true, shape: Connection}
change_monitor:
  in arguments: {type: object, closed: true}
  in arguments.monitor_id: {type: string, required: true, format: uuid}
  in arguments.max_traces: {type: integer, minimum: 1, maximum: 10000000}
  in arguments.catch_up_days: {type: number, minimum: 0.01, maximum: 7.0}
  in arguments.environment: {type: string, pattern: '^(?:\S(.{0,198}\S)?$)'}
  in arguments.connection_id: {type: null string, format: uuid}
  in arguments.interval_minutes: {type: number, minimum: 1.0, maximum: 10080.0}
  in arguments.auto_resume: {type: boolean}
  in arguments.diagnose: {type: boolean}
  in arguments.scoring_usd: {type: number, minimum: 0.0, maximum: 10000.0}
  in arguments.scoring_traces: {type: integer, minimum: 1, maximum: 10000}
  in arguments.brain: {type: null object, closed: true, shape: Brain}
  out result: {type: object, closed: true, shape: Monitor}
clear_model:
  in arguments: {type: object, closed: true}
  out result: {type: object, closed: true, shape: ModelChoice}
close_issue:
  in arguments: {type: object, closed: true}
  in arguments.issue_id: {type: string, required: true, format: uuid}
  in arguments.note: {type: null string, maxLength: 10000}
  out result: {type: object, closed: true, shape: Issue}
create_branch:
  in arguments: {type: object, closed: true}
  in arguments.improvement_id: {type: string, required: true, format: uuid}
  in arguments.with_test: {type: boolean, default: false}
  in arguments.name: {type: null string, minLength: 1, maxLength: 200}
  out result: {type: object, closed: true, shape: Improvement}
create_key:
  in arguments: {type: object, closed: true, shape: NewKey}
  out result: {type: object, closed: true, shape: CreatedKey}
create_pull_request:
  in arguments: {type: object, closed: true}
  in arguments.improvement_id: {type: string, required: true, format: uuid}
  in arguments.with_test: {type: boolean, default: false}
  in arguments.base: {type: null string, minLength: 1, maxLength: 200}
  in arguments.remote: {type: null string, minLength: 1, maxLength: 200}
  in arguments.provider: {type: null string, enum: [github, gitlab]}
  in arguments.api_url: {type: null string, minLength: 1, maxLength: 500}
  in arguments.token: {type: null string, pattern: '^(?:^[!-~]{1,500}$)'}
  in arguments.idempotency_key: {type: null string}
  out result: {type: object, closed: true, shape: Task}
define_measurement:
  in arguments: {type: object, closed: true}
  in arguments.monitor_id: {type: string, required: true, format: uuid}
  in arguments.metric: {type: string, required: true, enum: [latency_ms, cost_usd, model_cost_usd, tokens, quality, failure_rate, issue_recurrence, tool_error_rate]}
  in arguments.aggregation: {type: string, enum: [mean, p95]}
  in arguments.direction: {type: string, enum: [lower, higher]}
  in arguments.threshold: {type: number, minimum: 0.0}
  in arguments.current_hours: {type: number, minimum: 0.001, maximum: 8784.0}
  in arguments.reference_hours: {type: number, minimum: 0.001, maximum: 8784.0}
  in arguments.min_samples: {type: integer, minimum: 1, maximum: 1000000000}
  in arguments.min_coverage: {type: number, minimum: 0.0, maximum: 1.0}
  in arguments.population: {type: null object, closed: true, shape: Population}
  in arguments.score_key: {type: null string, minLength: 1, maxLength: 200}
  in arguments.rubric_id: {type: null string, format: uuid}
  in arguments.issue_id: {type: null string, format: uuid}
  in arguments.allow_brain_reviews: {type: boolean}
  in arguments.unset_is_ok: {type: boolean}
  in arguments.settle_minutes: {type: number, minimum: 0.0, maximum: 10080.0}
  in arguments.cohorts: {type: null object, closed: true, shape: Cohorts}
  in arguments.name: {type: null string, pattern: '^(?:\S(.{0,198}\S)?$)'}
  in arguments.accepted: {type: boolean, default: false}
  out result: {type: object, closed: true, shape: TriedMeasurement}
delete_dataset:
  in arguments: {type: object, closed: true}
  in arguments.dataset_id: {type: string, required: true, format: uuid}
  out result: {type: object, closed: true, shape: Dataset}
delete_evidence:
  in arguments: {type: object, closed: true}
  in arguments.project_id: {type: string, required: true, format: uuid}
  in arguments.before: {type: string, required: true, format: date-time}
  in arguments.dry_run: {type: boolean, default: false}
  out result: {type: object, closed: true, shape: Deletion}
detect_agents:
  in arguments: {type: object, closed: true}
  in arguments.project_id: {type: string, required: true, format: uuid}
  in arguments.auto_resume: {type: boolean, default: false}
  in arguments.idempotency_key: {type: null string}
  out result: {type: object, closed: true, shape: Task}
diagnose_service:
  in arguments: {type: object, closed: true}
  out result: {type: object, closed: true, shape: Checks}
diff_prompt:
  in arguments: {type: object, closed: true}
  in arguments.agent: {type: string, required: true, minLength: 1}
  in arguments.version: {type: integer, required: true, minimum: 0, maximum: 2147483647}
  in arguments.against: {type: integer null, minimum: 1, maximum: 2147483647}
  out result: {type: object, closed: true, shape: PromptDiff}
discard_task:
  in arguments: {type: object, closed: true}
  in arguments.task_id: {type: string, required: true, format: uuid}
  out result: {type: object, closed: true, shape: Task}
dismiss_setup:
  in arguments: {type: object, closed: true}
  out result: {type: object, closed: true, shape: Setup}
edit_agent:
  in arguments: {type: object, closed: true}
  in arguments.agent_id: {type: string, required: true, format: uuid}
  in arguments.name: {type: string}
  in arguments.prompts: {type: array, maxItems: 100}
  in arguments.prompts.*: {type: string}
  in arguments.owned_paths: {type: array, maxItems: 1000}
  in arguments.owned_paths.*: {type: string}
  in arguments.model: {type: null string}
  in arguments.tools: {type: array, maxItems: 1000}
  in arguments.tools.*: {type: string}
  in arguments.memory_store: {type: null string}
  in arguments.selector: {type: null object, closed: true, shape: Selector}
  in arguments.reset: {type: array}
  in arguments.reset.*: {type: string, enum: [name, prompts, owned_paths, model, tools, memory_store, selector]}
  out result: {type: object, closed: true, shape: Agent}
edit_case:
  in arguments: {type: object, closed: true}
  in arguments.dataset_id: {type: string, required: true, format: uuid}
  in arguments.case_id: {type: string, required: true, format: uuid}
  in arguments.input: {}
  in arguments.expected: {}
  in arguments.also_accepted: {type: array null}
  in arguments.also_accepted.*: {}
  in arguments.assertions: {type: array null}
  in arguments.assertions.*: {type: object}
  in arguments.assertions.*.*: {}
  in arguments.turns: {type: array null}
  in arguments.turns.*: {}
  in arguments.user: {type: null string}
  in arguments.expected_tools: {type: array null}
  in arguments.expected_tools.*: {}
  in arguments.tools_in_order: {type: boolean null}
  in arguments.tool_results: {type: null object}
  in arguments.tool_results.*: {}
  in arguments.recorded_calls: {type: array null}
  in arguments.recorded_calls.*: {type: object}
  in arguments.recorded_calls.*.*: {}
  in arguments.tags: {type: array null}
  in arguments.tags.*: {type: string}
  in arguments.group: {type: null string}
  in arguments.typed: {type: object}
  in arguments.typed.*: {type: string}
  out result: {type: object, closed: true, shape: Dataset}
edit_rubric:
  in arguments: {type: object, closed: true}
  in arguments.agent_id: {type: string, required: true, format: uuid}
  in arguments.criteria: {type: array, required: true, minItems: 1, maxItems: 10}
  in arguments.criteria.*: {type: string, pattern: '^(?:\s*\S)', maxLength: 1000}
  out result: {type: object, closed: true, shape: Rubric}
enable_monitor:
  in arguments: {type: object, closed: true}
  in arguments.monitor_id: {type: string, required: true, format: uuid}
  out result: {type: object, closed: true, shape: Monitor}
enter_deployment_time:
  in arguments: {type: object, closed: true}
  in arguments.deployment_id: {type: string, required: true, format: uuid}
  in arguments.deployed_at: {type: string, required: true, format: date-time}
  out result: {type: object, closed: true, shape: Deployment}
evaluate:
  in arguments: {type: object, closed: true}
  in arguments.agent_id: {type: string, required: true, format: uuid}
  in arguments.auto_resume: {type: boolean, default: false}
  in arguments.revision: {type: string, default: HEAD, pattern: '^(?:[^\s-][^\n]{0,199}$)'}
  in arguments.against: {type: null string, pattern: '^(?:[^\s-][^\n]{0,199}$)'}
  in arguments.min_score: {type: null number, minimum: 0.0, maximum: 1.0}
  in arguments.freeze_from: {type: null string, pattern: '^(?:[^\s-][^\n]{0,199}$)'}
  in arguments.evaluator_id: {type: null string, format: uuid}
  in arguments.repeats: {type: integer null, minimum: 1, maximum: 20}
  in arguments.accept_plan: {type: boolean, default: false}
  in arguments.with_train: {type: boolean, default: false}
  in arguments.limits: {type: object, closed: true, shape: EvaluationLimits}
  in arguments.brain: {type: null object, closed: true, shape: Brain}
  in arguments.shell_path: {type: null string}
  in arguments.idempotency_key: {type: null string}
  out result: {type: object, closed: true, shape: Task}
exclude_agent:
  in arguments: {type: object, closed: true}
  in arguments.agent_id: {type: string, required: true, format: uuid}
  out result: {type: object, closed: true, shape: Agent}
export_dataset:
  in arguments: {type: object, closed: true}
  in arguments.dataset_id: {type: string, required: true, format: uuid}
  in arguments.format: {type: string, enum: [csv, tsv, json, jsonl, xlsx], default: csv}
  in arguments.split: {type: null string, enum: [train, validation, holdout]}
  in arguments.offset: {type: integer, default: 0, minimum: 0}
  out result: {type: object, closed: true}
  out result.name: {type: string, required: true}
  out result.encoding: {type: string, required: true, enum: [text, base64]}
  out result.content: {type: string, required: true}
  out result.next_offset: {type: integer null, required: true}
fix:
  in arguments: {type: object, closed: true}
  in arguments.agent_id: {type: string, required: true, format: uuid}
  in arguments.auto_resume: {type: boolean, default: false}
  in arguments.issue_id: {type: null string, format: uuid}
  in arguments.trace_id: {type: null string, minLength: 1}
  in arguments.description: {type: null string, pattern: '^(?:\s*\S)', maxLength: 10000}
  in arguments.quality_margin: {type: number, default: 0.1, minimum: 0.0, maximum: 1.0}
  in arguments.limits: {type: object, closed: true, shape: Limits}
  in arguments.brain: {type: null object, closed: true, shape: Brain}
  in arguments.editor: {type: null string, pattern: '^(?:(chat|(claude|codex)(:\w[\w.:/@\[\]-]{0,199})?)$)'}
  in arguments.shell_path: {type: null string}
  in arguments.idempotency_key: {type: null string}
  out result: {type: object, closed: true, shape: Task}
forget_memory:
  in arguments: {type: object, closed: true}
  in arguments.agent_id: {type: string, required: true, format: uuid}
  in arguments.key: {type: string, required: true, minLength: 1, maxLength: 200}
  out result: {type: object, closed: true, shape: MemoryEntry}
get_acquisition:
  in arguments: {type: object, closed: true}
  in arguments.acquisition_id: {type: string, required: true, format: uuid}
  out result: {type: object, closed: true, shape: Acquisition}
get_addresses:
  in arguments: {type: object, closed: true}
  out result: {type: object, closed: true, shape: Addresses}
get_agent:
  in arguments: {type: object, closed: true}
  in arguments.agent_id: {type: string, required: true, format: uuid}
  out result: {type: object, closed: true, shape: Agent}
get_agent_prompt:
  in arguments: {type: object, closed: true}
  in arguments.agent_id: {type: string, required: true, format: uuid}
  out result: {type: object, closed: true, shape: PromptVersion}
get_alert:
  in arguments: {type: object, closed: true}
  in arguments.alert_id: {type: string, required: true, format: uuid}
  out result: {type: object, closed: true, shape: Alert}
get_attempt:
  in arguments: {type: object, closed: true}
  in arguments.attempt_id: {type: string, required: true, format: uuid}
  out result: {type: object, closed: true, shape: Attempt}
get_channel:
  in arguments: {type: object, closed: true}
  in arguments.channel_id: {type: string, required: true, format: uuid}
  out result: {type: object, closed: true, shape: Channel}
get_check:
  in arguments: {type: object, closed: true}
  in arguments.check_id: {type: string, required: true, format: uuid}
  out result: {type: object, closed: true, shape: RegressionCheck}
get_connection:
  in arguments: {type: object, closed: true}
  in arguments.connection_id: {type: string, required: true, format: uuid}
  out result: {type: object, closed: true, shape: Connection}
get_cycle:
  in arguments: {type: object, closed: true}
  in arguments.cycle_id: {type: string, required: true, format: uuid}
  out result: {type: object, closed: true, shape: Cycle}
get_dataset:
  in arguments: {type: object, closed: true}
  in arguments.dataset_id: {type: string, required: true, format: uuid}
  in arguments.newest: {type: boolean, default: false}
  out result: {type: object, closed: true, shape: Dataset}
get_deployment:
  in arguments: {type: object, closed: true}
  in arguments.deployment_id: {type: string, required: true, format: uuid}
  out result: {type: object, closed: true, shape: Deployment}
get_detection:
  in arguments: {type: object, closed: true}
  in arguments.project_id: {type: string, required: true, format: uuid}
  out result: {type: object, closed: true, shape: Detection}
get_evidence:
  in arguments: {type: object, closed: true}
  in arguments.project_id: {type: string, required: true, format: uuid}
  out result: {type: object, closed: true, shape: Evidence}
get_improvement:
  in arguments: {type: object, closed: true}
  in arguments.improvement_id: {type: string, required: true, format: uuid}
  out result: {type: object, closed: true, shape: Improvement}
get_improvement_facts:
  in arguments: {type: object, closed: true}
  in arguments.improvement_id: {type: string, required: true, format: uuid}
  out result: {type: object, closed: true, shape: Facts}
get_issue:
  in arguments: {type: object, closed: true}
  in arguments.issue_id: {type: string, required: true, format: uuid}
  out result: {type: object, closed: true, shape: Issue}
get_lesson:
  in arguments: {type: object, closed: true}
  in arguments.lesson_id: {type: string, required: true, format: uuid}
  out result: {type: object, closed: true, shape: Lesson}
get_measurement:
  in arguments: {type: object, closed: true}
  in arguments.measurement_id: {type: string, required: true, format: uuid}
  out result: {type: object, closed: true, shape: Measurement}
get_measurement_chart:
  in arguments: {type: object, closed: true}
  in arguments.measurement_id: {type: string, required: true, format: uuid}
  in arguments.since: {type: null string, format: date-time}
  in arguments.until: {type: null string, format: date-time}
  out result: {type: object, closed: true, shape: Chart}
get_measurement_trial:
  in arguments: {type: object, closed: true}
  in arguments.measurement_id: {type: string, required: true, format: uuid}
  out result: {type: object, closed: true, shape: MeasurementTrial}
get_model:
  in arguments: {type: object, closed: true}
  out result: {type: object, closed: true, shape: ModelChoice}
get_monitor:
  in arguments: {type: object, closed: true}
  in arguments.monitor_id: {type: string, required: true, format: uuid}
  out result: {type: object, closed: true, shape: Monitor}
get_next_pair:
  in arguments: {type: object, closed: true}
  in arguments.improvement_id: {type: string, required: true, format: uuid}
  out result: {type: object, closed: true, shape: NextPair}
get_observation:
  in arguments: {type: object, closed: true}
  in arguments.observation_id: {type: string, required: true, format: uuid}
  out result: {type: object, closed: true, shape: Observation}
get_patch:
  in arguments: {type: object, closed: true}
  in arguments.improvement_id: {type: string, required: true, format: uuid}
  in arguments.with_test: {type: boolean, default: false}
  in arguments.offset: {type: integer, default: 0, minimum: 0}
  out result: {type: object, closed: true}
  out result.name: {type: string, required: true}
  out result.encoding: {type: string, required: true, enum: [text, base64]}
  out result.content: {type: string, required: true}
  out result.next_offset: {type: integer null, required: true}
get_project:
  in arguments: {type: object, closed: true}
  in arguments.project_id: {type: string, required: true, format: uuid}
  out result: {type: object, closed: true, shape: Project}
get_prompt:
  in arguments: {type: object, closed: true}
  in arguments.agent: {type: string, required: true, minLength: 1}
  out result: {type: object, closed: true, shape: PromptVersion}
get_prompt_version:
  in arguments: {type: object, closed: true}
  in arguments.agent: {type: string, required: true, minLength: 1}
  in arguments.version: {type: integer, required: true, minimum: 0, maximum: 2147483647}
  out result: {type: object, closed: true, shape: VersionHistory}
get_proposal:
  in arguments: {type: object, closed: true}
  in arguments.proposal_id: {type: string, required: true, format: uuid}
  out result: {type: object, closed: true, shape: Proposal}
get_rollout:
  in arguments: {type: object, closed: true}
  in arguments.rollout_id: {type: string, required: true, format: uuid}
  out result: {type: object, closed: true, shape: WholeRollout}
get_setup:
  in arguments: {type: object, closed: true}
  out result: {type: object, closed: true, shape: Setup}
get_task:
  in arguments: {type: object, closed: true}
  in arguments.task_id: {type: string, required: true, format: uuid}
  in arguments.wait_seconds: {type: number, default: 0.0, minimum: 0.0, maximum: 50.0}
  out result: {type: object, closed: true, shape: Task}
get_task_subject:
  in arguments: {type: object, closed: true}
  in arguments.task_id: {type: string, required: true, format: uuid}
  out result: {type: object, closed: true, shape: Subject}
get_trace:
  in arguments: {type: object, closed: true}
  in arguments.project_id: {type: string, required: true, format: uuid}
  in arguments.trace_id: {type: string, required: true, minLength: 1}
  in arguments.limit: {type: integer, default: 20, minimum: 1, maximum: 10000}
  in arguments.cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  out result: {type: object, closed: true, shape: WholeTrace}
go:
  in arguments: {type: object, closed: true}
  in arguments.agent_id: {type: string, required: true, format: uuid}
  in arguments.auto_resume: {type: boolean, default: false}
  in arguments.goal: {type: string, required: true, enum: [quality, reliability, latency, cost, custom]}
  in arguments.details: {type: null string, maxLength: 10000}
  in arguments.min_effect: {type: number, default: 0.05, minimum: 0.0, maximum: 1.0}
  in arguments.quality_margin: {type: number, default: 0.1, minimum: 0.0, maximum: 1.0}
  in arguments.scorer: {type: null string, minLength: 1, maxLength: 10000}
  in arguments.env: {type: array}
  in arguments.env.*: {type: string}
  in arguments.agent_model: {type: null string}
  in arguments.repeats: {type: integer null, minimum: 1, maximum: 20}
  in arguments.accept_plan: {type: boolean, default: false}
  in arguments.editor: {type: null string, pattern: '^(?:(chat|(claude|codex)(:\w[\w.:/@\[\]-]{0,199})?)$)'}
  in arguments.limits: {type: object, closed: true, shape: Limits}
  in arguments.dataset_id: {type: null string, format: uuid}
  in arguments.issue_id: {type: null string, format: uuid}
  in arguments.brain: {type: null object, closed: true, shape: Brain}
  in arguments.shell_path: {type: null string}
  in arguments.idempotency_key: {type: null string}
  out result: {type: object, closed: true, shape: Task}
grant_secret:
  in arguments: {type: object, closed: true}
  in arguments.agent_id: {type: string, required: true, format: uuid}
  in arguments.name: {type: string, required: true, pattern: '^(?:[A-Za-z_][A-Za-z0-9_]{0,199}$)'}
  out result: {type: object, closed: true, shape: GrantedNames}
ignore_issue:
  in arguments: {type: object, closed: true}
  in arguments.issue_id: {type: string, required: true, format: uuid}
  in arguments.note: {type: null string, maxLength: 10000}
  out result: {type: object, closed: true, shape: Issue}
import_traces:
  in arguments: {type: object, closed: true}
  in arguments.project_id: {type: string, required: true, format: uuid}
  in arguments.file: {type: object, required: true, closed: true}
  in arguments.file.name: {type: string, required: true, minLength: 1, maxLength: 255}
  in arguments.file.text: {type: string}
  in arguments.file.base64: {type: string}
  in arguments.date_order: {type: string, enum: [day_first, month_first]}
  in arguments.decimal_mark: {type: string, enum: [point, comma]}
  in arguments.latency_unit: {type: string, enum: [s, ms, us, ns]}
  in arguments.time_zone: {type: string}
  out result: {type: object, closed: true, shape: TraceImport}
include_agent:
  in arguments: {type: object, closed: true}
  in arguments.agent_id: {type: string, required: true, format: uuid}
  out result: {type: object, closed: true, shape: Agent}
join_agent:
  in arguments: {type: object, closed: true}
  in arguments.agent_id: {type: string, required: true, format: uuid}
  in arguments.into: {type: string, required: true, format: uuid}
  out result: {type: object, closed: true, shape: Agent}
list_acquisitions:
  in arguments: {type: object, closed: true}
  in arguments.connection_id: {type: string, required: true, format: uuid}
  in arguments.limit: {type: integer, default: 20, minimum: 1, maximum: 1000}
  in arguments.cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  out result: {type: object, closed: true, shape: AcquisitionPage}
list_activity:
  in arguments: {type: object, closed: true}
  in arguments.agent_id: {type: string, required: true, format: uuid}
  in arguments.limit: {type: integer, default: 20, minimum: 1, maximum: 1000}
  in arguments.cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  in arguments.kind: {type: null string}
  out result: {type: object, closed: true, shape: ActivityPage}
list_agent_monitors:
  in arguments: {type: object, closed: true}
  in arguments.agent_id: {type: string, required: true, format: uuid}
  in arguments.limit: {type: integer, default: 20, minimum: 1, maximum: 1000}
  in arguments.cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  out result: {type: object, closed: true, shape: MonitorPage}
list_agent_summaries:
  in arguments: {type: object, closed: true}
  in arguments.limit: {type: integer, default: 20, minimum: 1, maximum: 1000}
  in arguments.cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  out result: {type: object, closed: true, shape: AgentSummaryPage}
list_agents:
  in arguments: {type: object, closed: true}
  in arguments.project_id: {type: string, required: true, format: uuid}
  in arguments.limit: {type: integer, default: 20, minimum: 1, maximum: 1000}
  in arguments.cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  in arguments.inactive: {type: boolean, default: false}
  out result: {type: object, closed: true, shape: AgentPage}
list_alerts:
  in arguments: {type: object, closed: true}
  in arguments.limit: {type: integer, default: 20, minimum: 1, maximum: 1000}
  in arguments.cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  in arguments.project_id: {type: string, format: uuid}
  in arguments.agent_id: {type: string, format: uuid}
  in arguments.kind: {type: string}
  in arguments.acknowledged: {type: boolean null}
  out result: {type: object, closed: true, shape: AlertPage}
list_attempts:
  in arguments: {type: object, closed: true}
  in arguments.task_id: {type: string, required: true, format: uuid}
  in arguments.limit: {type: integer, default: 20, minimum: 1, maximum: 1000}
  in arguments.cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  out result: {type: object, closed: true, shape: AttemptPage}
list_audit_entries:
  in arguments: {type: object, closed: true}
  in arguments.limit: {type: integer, default: 20, minimum: 1, maximum: 1000}
  in arguments.cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  out result: {type: object, closed: true, shape: AuditEntryPage}
list_cases:
  in arguments: {type: object, closed: true}
  in arguments.dataset_id: {type: string, required: true, format: uuid}
  in arguments.limit: {type: integer, default: 20, minimum: 1, maximum: 1000}
  in arguments.cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  in arguments.split: {type: null string, enum: [train, validation, holdout]}
  in arguments.search: {type: null string, maxLength: 1000}
  in arguments.number: {type: integer null, minimum: 1, maximum: 2147483647}
  out result: {type: object, closed: true, shape: CasePage}
list_channels:
  in arguments: {type: object, closed: true}
  in arguments.limit: {type: integer, default: 20, minimum: 1, maximum: 1000}
  in arguments.cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  out result: {type: object, closed: true, shape: ChannelPage}
list_checks:
  in arguments: {type: object, closed: true}
  in arguments.agent_id: {type: string, required: true, format: uuid}
  in arguments.limit: {type: integer, default: 20, minimum: 1, maximum: 1000}
  in arguments.cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  in arguments.retired: {type: boolean null}
  out result: {type: object, closed: true, shape: CheckSummaryPage}
list_compared_traces:
  in arguments: {type: object, closed: true}
  in arguments.comparison_id: {type: string, required: true, format: uuid}
  in arguments.limit: {type: integer, default: 20, minimum: 1, maximum: 1000}
  in arguments.cursor: {type: null string, pattern: '^(?:[0-9]{1,16}-[0-9]{1,18}$)'}
  in arguments.q: {type: string, maxLength: 500}
  in arguments.reach: {type: integer, minimum: 1, maximum: 1000000000}
  in arguments.agent_id: {type: string, format: uuid}
  in arguments.since: {type: string, format: date-time}
  in arguments.until: {type: string, format: date-time}
  in arguments.status: {type: string, enum: [ok, error, unset]}
  in arguments.failed: {type: boolean}
  in arguments.complete: {type: boolean}
  in arguments.has_errors: {type: boolean}
  in arguments.service: {type: string}
  in arguments.name: {type: string}
  in arguments.session_id: {type: string}
  in arguments.environment: {type: string}
  in arguments.release: {type: string}
  in arguments.revision: {type: string}
  in arguments.attribute: {type: array}
  in arguments.attribute.*: {type: string, pattern: '^(?:[^=]+=)'}
  in arguments.min_latency_ms: {type: number}
  in arguments.score_key: {type: string}
  in arguments.min_score: {type: number}
  in arguments.max_score: {type: number}
  in arguments.side: {type: string, enum: [reference, current], default: current}
  out result: {type: object, closed: true, shape: TracePage}
list_comparisons:
  in arguments: {type: object, closed: true}
  in arguments.series_id: {type: string, required: true, format: uuid}
  in arguments.limit: {type: integer, default: 20, minimum: 1, maximum: 1000}
  in arguments.cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  in arguments.closes_window: {type: boolean}
  out result: {type: object, closed: true, shape: ComparisonPage}
list_connections:
  in arguments: {type: object, closed: true}
  in arguments.project_id: {type: string, required: true, format: uuid}
  in arguments.limit: {type: integer, default: 20, minimum: 1, maximum: 1000}
  in arguments.cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  out result: {type: object, closed: true, shape: ConnectionPage}
list_cycle_health:
  in arguments: {type: object, closed: true}
  in arguments.cycle_id: {type: string, required: true, format: uuid}
  in arguments.limit: {type: integer, default: 20, minimum: 1, maximum: 1000}
  in arguments.cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  out result: {type: object, closed: true, shape: AgentHealthPage}
list_dataset_changes:
  in arguments: {type: object, closed: true}
  in arguments.dataset_id: {type: string, required: true, format: uuid}
  in arguments.limit: {type: integer, default: 20, minimum: 1, maximum: 1000}
  in arguments.cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  out result: {type: object, closed: true, shape: CaseChangePage}
list_dataset_versions:
  in arguments: {type: object, closed: true}
  in arguments.dataset_id: {type: string, required: true, format: uuid}
  in arguments.limit: {type: integer, default: 20, minimum: 1, maximum: 1000}
  in arguments.cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  out result: {type: object, closed: true, shape: DatasetPage}
list_datasets:
  in arguments: {type: object, closed: true}
  in arguments.project_id: {type: string, required: true, format: uuid}
  in arguments.limit: {type: integer, default: 20, minimum: 1, maximum: 1000}
  in arguments.cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  in arguments.all_versions: {type: boolean, default: false}
  in arguments.agent_id: {type: null string, format: uuid}
  out result: {type: object, closed: true, shape: DatasetPage}
list_deliveries:
  in arguments: {type: object, closed: true}
  in arguments.channel_id: {type: string, required: true, format: uuid}
  in arguments.limit: {type: integer, default: 20, minimum: 1, maximum: 1000}
  in arguments.cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  in arguments.state: {type: null string, enum: [pending, delivered, failed]}
  out result: {type: object, closed: true, shape: DeliveryPage}
list_deployments:
  in arguments: {type: object, closed: true}
  in arguments.agent_id: {type: string, required: true, format: uuid}
  in arguments.limit: {type: integer, default: 20, minimum: 1, maximum: 1000}
  in arguments.cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  in arguments.environment: {type: string}
  out result: {type: object, closed: true, shape: DeploymentPage}
list_events:
  in arguments: {type: object, closed: true}
  in arguments.limit: {type: integer, default: 20, minimum: 1, maximum: 1000}
  in arguments.cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  in arguments.agent: {type: null string}
  in arguments.since: {type: null string, format: date-time}
  in arguments.failing: {type: boolean, default: false}
  out result: {type: object, closed: true, shape: AgentEventPage}
list_evidence_gaps:
  in arguments: {type: object, closed: true}
  in arguments.project_id: {type: string, required: true, format: uuid}
  in arguments.limit: {type: integer, default: 20, minimum: 1, maximum: 1000}
  in arguments.cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  out result: {type: object, closed: true, shape: GapPage}
list_graded_runs:
  in arguments: {type: object, closed: true}
  in arguments.rubric_id: {type: string, required: true, format: uuid}
  in arguments.limit: {type: integer, default: 20, minimum: 1, maximum: 1000}
  in arguments.cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  out result: {type: object, closed: true, shape: GradedRunPage}
list_improvements:
  in arguments: {type: object, closed: true}
  in arguments.agent_id: {type: string, required: true, format: uuid}
  in arguments.limit: {type: integer, default: 20, minimum: 1, maximum: 1000}
  in arguments.cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  out result: {type: object, closed: true, shape: ImprovementPage}
list_issues:
  in arguments: {type: object, closed: true}
  in arguments.project_id: {type: string, required: true, format: uuid}
  in arguments.limit: {type: integer, default: 20, minimum: 1, maximum: 1000}
  in arguments.cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  in arguments.state: {type: null string, enum: [open, closed, ignored]}
  in arguments.unresolved: {type: boolean, default: false}
  in arguments.agent_id: {type: null string, format: uuid}
  in arguments.kind: {type: null string}
  out result: {type: object, closed: true, shape: IssuePage}
list_judged_traces:
  in arguments: {type: object, closed: true}
  in arguments.monitor_id: {type: string, required: true, format: uuid}
  in arguments.limit: {type: integer, default: 20, minimum: 1, maximum: 1000}
  in arguments.cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  out result: {type: object, closed: true, shape: JudgedTracePage}
list_keys:
  in arguments: {type: object, closed: true}
  in arguments.limit: {type: integer, default: 20, minimum: 1, maximum: 1000}
  in arguments.cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  out result: {type: object, closed: true, shape: KeyPage}
list_lesson_uses:
  in arguments: {type: object, closed: true}
  in arguments.lesson_id: {type: string, required: true, format: uuid}
  in arguments.limit: {type: integer, default: 20, minimum: 1, maximum: 1000}
  in arguments.cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  out result: {type: object, closed: true, shape: LessonUsePage}
list_lesson_versions:
  in arguments: {type: object, closed: true}
  in arguments.lesson_id: {type: string, required: true, format: uuid}
  in arguments.limit: {type: integer, default: 20, minimum: 1, maximum: 1000}
  in arguments.cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  out result: {type: object, closed: true, shape: LessonVersionPage}
list_lessons:
  in arguments: {type: object, closed: true}
  in arguments.project_id: {type: string, required: true, format: uuid}
  in arguments.limit: {type: integer, default: 20, minimum: 1, maximum: 1000}
  in arguments.cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  in arguments.q: {type: null string, maxLength: 4000}
  in arguments.agent_id: {type: null string, format: uuid}
  in arguments.improvement_id: {type: null string, format: uuid}
  in arguments.kind: {type: null string, enum: [verified, not_verified, failed, rejected, improved, regressed]}
  in arguments.state: {type: string, enum: [active, retired, all], default: active}
  out result: {type: object, closed: true, shape: LessonPage}
list_measurements:
  in arguments: {type: object, closed: true}
  in arguments.monitor_id: {type: string, required: true, format: uuid}
  in arguments.limit: {type: integer, default: 20, minimum: 1, maximum: 1000}
  in arguments.cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  in arguments.active: {type: boolean, default: false}
  out result: {type: object, closed: true, shape: MeasurementPage}
list_monitors:
  in arguments: {type: object, closed: true}
  in arguments.limit: {type: integer, default: 20, minimum: 1, maximum: 1000}
  in arguments.cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  in arguments.project_id: {type: string, format: uuid}
  out result: {type: object, closed: true, shape: MonitorPage}
list_needs:
  in arguments: {type: object, closed: true}
  in arguments.limit: {type: integer, default: 5, minimum: 1, maximum: 100}
  out result: {type: object, closed: true, shape: Needs}
list_observations:
  in arguments: {type: object, closed: true}
  in arguments.monitor_id: {type: string, required: true, format: uuid}
  in arguments.limit: {type: integer, default: 20, minimum: 1, maximum: 1000}
  in arguments.cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  out result: {type: object, closed: true, shape: ObservationPage}
list_occurrences:
  in arguments: {type: object, closed: true}
  in arguments.issue_id: {type: string, required: true, format: uuid}
  in arguments.limit: {type: integer, default: 20, minimum: 1, maximum: 1000}
  in arguments.cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  out result: {type: object, closed: true, shape: OccurrencePage}
list_project_summaries:
  in arguments: {type: object, closed: true}
  in arguments.limit: {type: integer, default: 20, minimum: 1, maximum: 1000}
  in arguments.cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  out result: {type: object, closed: true, shape: ProjectSummaryPage}
list_projects:
  in arguments: {type: object, closed: true}
  in arguments.limit: {type: integer, default: 20, minimum: 1, maximum: 1000}
  in arguments.cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  out result: {type: object, closed: true, shape: ProjectPage}
list_prompt_versions:
  in arguments: {type: object, closed: true}
  in arguments.agent: {type: string, required: true, minLength: 1}
  in arguments.limit: {type: integer, default: 20, minimum: 1, maximum: 1000}
  in arguments.cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  in arguments.state: {type: null string, enum: [draft, active, retired]}
  out result: {type: object, closed: true, shape: VersionHistoryPage}
list_prompts:
  in arguments: {type: object, closed: true}
  in arguments.limit: {type: integer, default: 20, minimum: 1, maximum: 1000}
  in arguments.cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  out result: {type: object, closed: true, shape: PromptVersionPage}
list_providers:
  in arguments: {type: object, closed: true}
  in arguments.limit: {type: integer, default: 20, minimum: 1, maximum: 1000}
  in arguments.cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  out result: {type: object, closed: true, shape: ProviderPage}
list_recommendations:
  in arguments: {type: object, closed: true}
  in arguments.project_id: {type: string, required: true, format: uuid}
  in arguments.limit: {type: integer, default: 20, minimum: 1, maximum: 1000}
  in arguments.cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  out result: {type: object, closed: true, shape: RecommendationPage}
list_reviews:
  in arguments: {type: object, closed: true}
  in arguments.issue_id: {type: string, required: true, format: uuid}
  in arguments.limit: {type: integer, default: 20, minimum: 1, maximum: 1000}
  in arguments.cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  out result: {type: object, closed: true, shape: ReviewPage}
list_rollouts:
  in arguments: {type: object, closed: true}
  in arguments.task_id: {type: string, required: true, format: uuid}
  in arguments.limit: {type: integer, default: 20, minimum: 1, maximum: 1000}
  in arguments.cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  in arguments.split: {type: null string, enum: [train, validation, holdout]}
  in arguments.case_id: {type: null string, format: uuid}
  in arguments.revision: {type: null string}
  out result: {type: object, closed: true, shape: RolloutPage}
list_rubrics:
  in arguments: {type: object, closed: true}
  in arguments.agent_id: {type: string, required: true, format: uuid}
  in arguments.limit: {type: integer, default: 20, minimum: 1, maximum: 1000}
  in arguments.cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  out result: {type: object, closed: true, shape: RubricPage}
list_schedules:
  in arguments: {type: object, closed: true}
  in arguments.limit: {type: integer, default: 20, minimum: 1, maximum: 1000}
  in arguments.cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  out result: {type: object, closed: true, shape: SchedulePage}
list_secrets:
  in arguments: {type: object, closed: true}
  in arguments.project_id: {type: string, required: true, format: uuid}
  in arguments.limit: {type: integer, default: 20, minimum: 1, maximum: 1000}
  in arguments.cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  out result: {type: object, closed: true, shape: SecretPage}
list_series:
  in arguments: {type: object, closed: true}
  in arguments.monitor_id: {type: string, required: true, format: uuid}
  in arguments.limit: {type: integer, default: 20, minimum: 1, maximum: 1000}
  in arguments.cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  in arguments.ongoing: {type: boolean, default: false}
  out result: {type: object, closed: true, shape: SeriesPage}
list_slots:
  in arguments: {type: object, closed: true}
  in arguments.agent_id: {type: string, required: true, format: uuid}
  in arguments.limit: {type: integer, default: 20, minimum: 1, maximum: 1000}
  in arguments.cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  out result: {type: object, closed: true, shape: SlotTextPage}
list_task_events:
  in arguments: {type: object, closed: true}
  in arguments.task_id: {type: string, required: true, format: uuid}
  in arguments.limit: {type: integer, default: 20, minimum: 1, maximum: 1000}
  in arguments.cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  out result: {type: object, closed: true, shape: EventPage}
list_task_lessons:
  in arguments: {type: object, closed: true}
  in arguments.task_id: {type: string, required: true, format: uuid}
  in arguments.limit: {type: integer, default: 20, minimum: 1, maximum: 1000}
  in arguments.cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  out result: {type: object, closed: true, shape: LessonUsePage}
list_tasks:
  in arguments: {type: object, closed: true}
  in arguments.limit: {type: integer, default: 20, minimum: 1, maximum: 1000}
  in arguments.cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  in arguments.state: {type: null string, enum: [queued, running, needs_input, paused, interrupted, succeeded, failed, cancelled]}
  in arguments.kind: {type: null string}
  in arguments.routine: {type: boolean null}
  out result: {type: object, closed: true, shape: ListedTaskPage}
list_trace_messages:
  in arguments: {type: object, closed: true}
  in arguments.project_id: {type: string, required: true, format: uuid}
  in arguments.trace_id: {type: string, required: true, minLength: 1}
  in arguments.limit: {type: integer, default: 20, minimum: 1, maximum: 1000}
  in arguments.cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  out result: {type: object, closed: true, shape: TraceConversation}
list_trace_steps:
  in arguments: {type: object, closed: true}
  in arguments.project_id: {type: string, required: true, format: uuid}
  in arguments.trace_id: {type: string, required: true, minLength: 1}
  in arguments.limit: {type: integer, default: 20, minimum: 1, maximum: 1000}
  in arguments.cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  in arguments.failed: {type: boolean, default: false}
  in arguments.around: {type: null string}
  out result: {type: object, closed: true, shape: TraceSteps}
list_traces:
  in arguments: {type: object, closed: true}
  in arguments.project_id: {type: string, required: true, format: uuid}
  in arguments.limit: {type: integer, default: 20, minimum: 1, maximum: 1000}
  in arguments.cursor: {type: null string, pattern: '^(?:[0-9]{1,16}-[0-9]{1,18}$)'}
  in arguments.q: {type: string, maxLength: 500}
  in arguments.reach: {type: integer, minimum: 1, maximum: 1000000000}
  in arguments.agent_id: {type: string, format: uuid}
  in arguments.since: {type: string, format: date-time}
  in arguments.until: {type: string, format: date-time}
  in arguments.status: {type: string, enum: [ok, error, unset]}
  in arguments.failed: {type: boolean}
  in arguments.complete: {type: boolean}
  in arguments.has_errors: {type: boolean}
  in arguments.service: {type: string}
  in arguments.name: {type: string}
  in arguments.session_id: {type: string}
  in arguments.environment: {type: string}
  in arguments.release: {type: string}
  in arguments.revision: {type: string}
  in arguments.attribute: {type: array}
  in arguments.attribute.*: {type: string, pattern: '^(?:[^=]+=)'}
  in arguments.min_latency_ms: {type: number}
  in arguments.score_key: {type: string}
  in arguments.min_score: {type: number}
  in arguments.max_score: {type: number}
  out result: {type: object, closed: true, shape: TracePage}
list_twins:
  in arguments: {type: object, closed: true}
  in arguments.project_id: {type: string, required: true, format: uuid}
  in arguments.limit: {type: integer, default: 20, minimum: 1, maximum: 1000}
  in arguments.cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  out result: {type: object, closed: true, shape: PossibleTwinPage}
loop_approve:
  in arguments: {type: object, closed: true}
  in arguments.proposal_id: {type: string, required: true, format: uuid}
  out result: {type: object, closed: true, shape: Proposal}
loop_cycles:
  in arguments: {type: object, closed: true}
  in arguments.limit: {type: integer, default: 20, minimum: 1, maximum: 1000}
  in arguments.cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  out result: {type: object, closed: true, shape: CyclePage}
loop_health:
  in arguments: {type: object, closed: true}
  in arguments.limit: {type: integer, default: 20, minimum: 1, maximum: 1000}
  in arguments.cursor: {type: null string}
  in arguments.agent: {type: null string}
  in arguments.status: {type: null string, enum: [healthy, underperforming, critical, unknown]}
  out result: {type: object, closed: true, shape: AgentHealthPage}
loop_proposals:
  in arguments: {type: object, closed: true}
  in arguments.limit: {type: integer, default: 20, minimum: 1, maximum: 1000}
  in arguments.cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  in arguments.state: {type: null string, enum: [testing, pending, approved, rejected, stale]}
  in arguments.agent: {type: null string}
  in arguments.outcome: {type: null string, enum: [successful, inconclusive]}
  in arguments.cycle_id: {type: null string, format: uuid}
  out result: {type: object, closed: true, shape: ProposalPage}
loop_reject:
  in arguments: {type: object, closed: true}
  in arguments.proposal_id: {type: string, required: true, format: uuid}
  in arguments.reason: {type: null string, maxLength: 2000}
  out result: {type: object, closed: true, shape: Proposal}
loop_status:
  in arguments: {type: object, closed: true}
  in arguments.with_health: {type: boolean, default: true}
  out result: {type: object, closed: true, shape: LoopStats}
loop_trigger:
  in arguments: {type: object, closed: true}
  in arguments.brain: {type: null object, closed: true, shape: Brain}
  in arguments.idempotency_key: {type: null string}
  out result: {type: object, closed: true, shape: Task}
pause_monitor:
  in arguments: {type: object, closed: true}
  in arguments.monitor_id: {type: string, required: true, format: uuid}
  out result: {type: object, closed: true, shape: Monitor}
pause_task:
  in arguments: {type: object, closed: true}
  in arguments.task_id: {type: string, required: true, format: uuid}
  out result: {type: object, closed: true, shape: Task}
preview_connection:
  in arguments: {type: object, closed: true}
  in arguments.connection_id: {type: string, required: true, format: uuid}
  in arguments.since: {type: null string, format: date-time}
  in arguments.until: {type: null string, format: date-time}
  in arguments.selector: {type: null object, closed: true, shape: Selector}
  in arguments.max_traces: {type: integer, default: 20, minimum: 1, maximum: 100}
  out result: {type: object, closed: true, shape: Preview}
preview_go:
  in arguments: {type: object, closed: true}
  in arguments.agent_id: {type: string, required: true, format: uuid}
  in arguments.goal: {type: string, enum: [quality, reliability, latency, cost, custom], default: quality}
  out result: {type: object, closed: true, shape: GoPreview}
preview_pull_request:
  in arguments: {type: object, closed: true}
  in arguments.improvement_id: {type: string, required: true, format: uuid}
  in arguments.with_test: {type: boolean, default: false}
  in arguments.base: {type: null string, minLength: 1, maxLength: 200}
  in arguments.remote: {type: null string, minLength: 1, maxLength: 200}
  in arguments.provider: {type: null string, enum: [github, gitlab]}
  in arguments.api_url: {type: null string, minLength: 1, maxLength: 500}
  out result: {type: object, closed: true, shape: PullRequestPlan}
preview_selector:
  in arguments: {type: object, closed: true}
  in arguments.project_id: {type: string, required: true, format: uuid}
  in arguments.service: {type: string, minLength: 1, maxLength: 500}
  in arguments.name: {type: string, minLength: 1, maxLength: 500}
  in arguments.agent: {type: string, minLength: 1, maxLength: 500}
  in arguments.attributes: {type: object, maxLength: 20}
  in arguments.attributes.*: {type: string, minLength: 1, maxLength: 200}
  in arguments.environment_attribute: {type: string, minLength: 1, maxLength: 500}
  in arguments.release_attribute: {type: string, minLength: 1, maxLength: 500}
  in arguments.revision_attribute: {type: string, minLength: 1, maxLength: 500}
  in arguments.also: {type: array, maxItems: 50}
  in arguments.also.*: {type: object, closed: true, shape: SelectorConditions}
  out result: {type: object, closed: true, shape: SelectorPreview}
pull_traces:
  in arguments: {type: object, closed: true}
  in arguments.connection_id: {type: string, required: true, format: uuid}
  in arguments.auto_resume: {type: boolean, default: false}
  in arguments.since: {type: null string, format: date-time}
  in arguments.until: {type: null string, format: date-time}
  in arguments.max_traces: {type: integer, default: 100, minimum: 1, maximum: 10000000}
  in arguments.idempotency_key: {type: null string}
  out result: {type: object, closed: true, shape: Task}
recall_memory:
  in arguments: {type: object, closed: true}
  in arguments.agent_id: {type: string, required: true, format: uuid}
  in arguments.limit: {type: integer, default: 20, minimum: 1, maximum: 1000}
  in arguments.cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  in arguments.q: {type: null string, maxLength: 4000}
  in arguments.key: {type: null string, minLength: 1, maxLength: 200}
  out result: {type: object, closed: true, shape: MemoryEntryPage}
record_deployment:
  in arguments: {type: object, closed: true}
  in arguments.agent_id: {type: string, required: true, format: uuid}
  in arguments.release: {type: string, required: true, pattern: '^(?:\S(.{0,198}\S)?$)'}
  in arguments.environment: {type: string, required: true, pattern: '^(?:\S(.{0,198}\S)?$)'}
  in arguments.revision: {type: string, required: true, pattern: '^(?:\S(.{0,198}\S)?$)'}
  in arguments.deployed_at: {type: null string, format: date-time}
  in arguments.improvement_id: {type: null string, format: uuid}
  in arguments.kind: {type: null string, enum: [release, rollback]}
  out result: {type: object, closed: true, shape: Deployment}
record_memory:
  in arguments: {type: object, closed: true}
  in arguments.agent_id: {type: string, required: true, format: uuid}
  in arguments.key: {type: string, required: true, minLength: 1, maxLength: 200}
  in arguments.text: {type: string, required: true}
  out result: {type: object, closed: true, shape: MemoryEntry}
refresh_project:
  in arguments: {type: object, closed: true}
  in arguments.project_id: {type: string, required: true, format: uuid}
  in arguments.auto_resume: {type: boolean, default: false}
  in arguments.git_ref: {type: null string, minLength: 1, maxLength: 250}
  in arguments.idempotency_key: {type: null string}
  out result: {type: object, closed: true, shape: Task}
remove_case:
  in arguments: {type: object, closed: true}
  in arguments.dataset_id: {type: string, required: true, format: uuid}
  in arguments.case_id: {type: string, required: true, format: uuid}
  out result: {type: object, closed: true, shape: Dataset}
remove_channel:
  in arguments: {type: object, closed: true}
  in arguments.channel_id: {type: string, required: true, format: uuid}
  out result: {type: object, closed: true, shape: Channel}
remove_connection:
  in arguments: {type: object, closed: true}
  in arguments.connection_id: {type: string, required: true, format: uuid}
  out result: {type: object, closed: true, shape: Connection}
remove_monitor:
  in arguments: {type: object, closed: true}
  in arguments.monitor_id: {type: string, required: true, format: uuid}
  out result: {type: object, closed: true, shape: Monitor}
remove_secret:
  in arguments: {type: object, closed: true}
  in arguments.project_id: {type: string, required: true, format: uuid}
  in arguments.name: {type: string, required: true, minLength: 1}
  out result: {type: object, closed: true, shape: GrantedNames}
rename_dataset:
  in arguments: {type: object, closed: true}
  in arguments.dataset_id: {type: string, required: true, format: uuid}
  in arguments.name: {type: string, required: true, pattern: '^(?:\s*\S)', maxLength: 200}
  out result: {type: object, closed: true, shape: Dataset}
rename_key:
  in arguments: {type: object, closed: true}
  in arguments.key_id: {type: string, required: true, format: uuid}
  in arguments.name: {type: string, required: true, minLength: 1, maxLength: 100}
  out result: {type: object, closed: true, shape: Key}
reopen_issue:
  in arguments: {type: object, closed: true}
  in arguments.issue_id: {type: string, required: true, format: uuid}
  in arguments.note: {type: null string, maxLength: 10000}
  out result: {type: object, closed: true, shape: Issue}
resend_alerts:
  in arguments: {type: object, closed: true}
  in arguments.channel_id: {type: string, required: true, format: uuid}
  in arguments.alert_id: {type: null string, format: uuid}
  out result: {type: object, closed: true, shape: Channel}
restore_dataset:
  in arguments: {type: object, closed: true}
  in arguments.dataset_id: {type: string, required: true, format: uuid}
  out result: {type: object, closed: true, shape: Dataset}
restore_lesson:
  in arguments: {type: object, closed: true}
  in arguments.lesson_id: {type: string, required: true, format: uuid}
  out result: {type: object, closed: true, shape: Lesson}
resume_task:
  in arguments: {type: object, closed: true}
  in arguments.task_id: {type: string, required: true, format: uuid}
  out result: {type: object, closed: true, shape: Task}
retire_check:
  in arguments: {type: object, closed: true}
  in arguments.check_id: {type: string, required: true, format: uuid}
  in arguments.reason: {type: null string, maxLength: 2000}
  out result: {type: object, closed: true, shape: RegressionCheck}
retire_lesson:
  in arguments: {type: object, closed: true}
  in arguments.lesson_id: {type: string, required: true, format: uuid}
  in arguments.reason: {type: null string, maxLength: 1000}
  out result: {type: object, closed: true, shape: Lesson}
retire_measurement:
  in arguments: {type: object, closed: true}
  in arguments.measurement_id: {type: string, required: true, format: uuid}
  out result: {type: object, closed: true, shape: Measurement}
review_answers:
  in arguments: {type: object, closed: true}
  in arguments.dataset_id: {type: string, required: true, format: uuid}
  in arguments.answers: {type: object}
  in arguments.answers.*: {type: string}
  in arguments.only_changed: {type: boolean, default: false}
  in arguments.accept_all: {type: boolean, default: false}
  in arguments.add_to: {type: null string, format: uuid}
  out result: {type: object, closed: true, shape: Dataset}
review_pair:
  in arguments: {type: object, closed: true}
  in arguments.improvement_id: {type: string, required: true, format: uuid}
  in arguments.number: {type: integer, required: true, minimum: 1, maximum: 1000000}
  in arguments.better: {type: string, required: true, enum: [left, right, tie]}
  out result: {type: object, closed: true, shape: ReviewState}
review_rollout:
  in arguments: {type: object, closed: true}
  in arguments.rollout_id: {type: string, required: true, format: uuid}
  in arguments.is_good: {type: boolean, required: true}
  in arguments.note: {type: null string, maxLength: 1000}
  out result: {type: object, closed: true, shape: GradedRun}
review_trace:
  in arguments: {type: object, closed: true}
  in arguments.issue_id: {type: string, required: true, format: uuid}
  in arguments.note: {type: null string, maxLength: 10000}
  in arguments.trace_id: {type: string, required: true, minLength: 1, maxLength: 200}
  in arguments.recurs: {type: boolean, required: true}
  in arguments.digest: {type: null string}
  out result: {type: object, closed: true, shape: Review}
revoke_key:
  in arguments: {type: object, closed: true}
  in arguments.key_id: {type: string, required: true, format: uuid}
  out result: {type: object, closed: true, shape: Key}
revoke_secret:
  in arguments: {type: object, closed: true}
  in arguments.agent_id: {type: string, required: true, format: uuid}
  in arguments.name: {type: string, required: true, pattern: '^(?:[A-Za-z_][A-Za-z0-9_]{0,199}$)'}
  out result: {type: object, closed: true, shape: GrantedNames}
roll_back_prompt:
  in arguments: {type: object, closed: true}
  in arguments.agent: {type: string, required: true, minLength: 1}
  in arguments.replaces: {type: integer null, minimum: 1, maximum: 2147483647}
  out result: {type: object, closed: true, shape: PromptVersion}
score_trace:
  in arguments: {type: object, closed: true}
  in arguments.project_id: {type: string, required: true, format: uuid}
  in arguments.trace_id: {type: string, required: true}
  in arguments.key: {type: string, required: true}
  in arguments.value: {type: number, required: true}
  in arguments.span_id: {type: null string}
  in arguments.source_id: {type: null string}
  out result: {type: object, closed: true, shape: Trace}
select_improvement:
  in arguments: {type: object, closed: true}
  in arguments.improvement_id: {type: string, required: true, format: uuid}
  out result: {type: object, closed: true, shape: Improvement}
set_evidence_budget:
  in arguments: {type: object, closed: true}
  in arguments.project_id: {type: string, required: true, format: uuid}
  in arguments.budget_bytes: {type: integer, required: true, minimum: 1, maximum: 4611686018427387904}
  out result: {type: object, closed: true, shape: Evidence}
set_model:
  in arguments: {type: object, closed: true, shape: SetModel}
  out result: {type: object, closed: true, shape: ModelChoice}
set_quoting:
  in arguments: {type: object, closed: true}
  in arguments.agent_id: {type: string, required: true, format: uuid}
  in arguments.allowed: {type: boolean, required: true}
  out result: {type: object, closed: true, shape: Agent}
set_secrets:
  in arguments: {type: object, closed: true}
  in arguments.project_id: {type: string, required: true, format: uuid}
  in arguments.values: {type: object, required: true}
  in arguments.values.*: {type: string, maxLength: 100000}
  out result: {type: object, closed: true, shape: GrantedNames}
start_blind_review:
  in arguments: {type: object, closed: true}
  in arguments.improvement_id: {type: string, required: true, format: uuid}
  out result: {type: object, closed: true, shape: ReviewState}
suggest_measurements:
  in arguments: {type: object, closed: true}
  in arguments.monitor_id: {type: string, required: true, format: uuid}
  in arguments.limit: {type: integer, default: 20, minimum: 1, maximum: 1000}
  in arguments.cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  out result: {type: object, closed: true, shape: SuggestionPage}
test_channel:
  in arguments: {type: object, closed: true}
  in arguments.channel_id: {type: string, required: true, format: uuid}
  out result: {type: object, closed: true, shape: ChannelTest}
test_connection:
  in arguments: {type: object, closed: true}
  in arguments.connection_id: {type: string, required: true, format: uuid}
  out result: {type: object, closed: true, shape: ConnectionTest}
test_model:
  in arguments: {type: object, closed: true}
  in arguments.idempotency_key: {type: null string}
  out result: {type: object, closed: true, shape: Task}
undo_pair_review:
  in arguments: {type: object, closed: true}
  in arguments.improvement_id: {type: string, required: true, format: uuid}
  in arguments.number: {type: integer, required: true, minimum: 1, maximum: 1000000}
  out result: {type: object, closed: true, shape: ReviewState}
verify_again:
  in arguments: {type: object, closed: true}
  in arguments.improvement_id: {type: string, required: true, format: uuid}
  in arguments.auto_resume: {type: boolean, default: false}
  in arguments.limits: {type: object, closed: true, shape: Limits}
  in arguments.brain: {type: null object, closed: true, shape: Brain}
  in arguments.idempotency_key: {type: null string}
  out result: {type: object, closed: true, shape: Task}
withdraw_deployment:
  in arguments: {type: object, closed: true}
  in arguments.deployment_id: {type: string, required: true, format: uuid}
  out result: {type: object, closed: true, shape: Deployment}
withdraw_review_rule:
  in arguments: {type: object, closed: true}
  in arguments.issue_id: {type: string, required: true, format: uuid}
  out result: {type: object, closed: true, shape: Issue}
