# Written by `python -m tests.compat.snapshots`.
Accept:
  .labels: {type: array null}
  .labels.*: {type: object, closed: true, shape: Label}
  .accept_all: {type: boolean, default: false}
  .add_to: {type: null string, format: uuid}
Acquisition:
  .id: {type: string, required: true, format: uuid}
  .created_at: {type: string, required: true, format: date-time}
  .connection_id: {type: string, required: true, format: uuid}
  .task_id: {type: string, required: true, format: uuid}
  .continues_id: {type: null string, required: true, format: uuid}
  .since: {type: string, required: true, format: date-time}
  .until: {type: string, required: true, format: date-time}
  .max_traces: {type: integer, required: true}
  .state: {type: string, required: true, enum: [running, complete, partial]}
  .stop: {type: null string, required: true, enum: [limit, credentials, evidence_budget, rate_limit, provider, missed_traces]}
  .reason: {type: null string, required: true}
  .can_continue: {type: boolean, required: true}
  .retry_at: {type: null string, required: true, format: date-time}
  .traces: {type: integer, required: true}
  .missed_traces: {type: integer, required: true}
  .new_spans: {type: integer, required: true}
  .known_spans: {type: integer, required: true}
  .rejected_spans: {type: integer, required: true}
  .scores: {type: integer, required: true}
  .notes: {type: array, required: true}
  .notes.*: {type: string}
  .finished_at: {type: null string, required: true, format: date-time}
AcquisitionPage:
  .items: {type: array, required: true}
  .items.*: {type: object, closed: true, shape: Acquisition}
  .next_cursor: {type: null string, required: true}
AcquisitionReport:
  .id: {type: string, required: true, format: uuid}
  .created_at: {type: string, required: true}
  .connection_id: {type: string, required: true, format: uuid}
  .task_id: {type: string, required: true, format: uuid}
  .continues_id: {type: null string, required: true, format: uuid}
  .since: {type: string, required: true}
  .until: {type: string, required: true}
  .max_traces: {type: integer, required: true}
  .state: {type: string, required: true}
  .stop: {type: null string, required: true}
  .reason: {type: null string, required: true}
  .can_continue: {type: boolean, required: true}
  .retry_at: {type: null string, required: true}
  .traces: {type: integer, required: true}
  .missed_traces: {type: integer, required: true}
  .new_spans: {type: integer, required: true}
  .known_spans: {type: integer, required: true}
  .rejected_spans: {type: integer, required: true}
  .scores: {type: integer, required: true}
  .notes: {type: array, required: true}
  .notes.*: {type: string}
  .finished_at: {type: null string, required: true}
Activation:
  .replaces: {type: integer null, minimum: 1, maximum: 2147483647}
Activity:
  .id: {type: string, required: true, format: uuid}
  .created_at: {type: string, required: true, format: date-time}
  .kind: {type: string, required: true}
  .state: {type: string, required: true, enum: [queued, running, needs_input, paused, interrupted, succeeded, failed, cancelled]}
  .progress: {type: null object, required: true, closed: true, shape: Progress}
  .spent: {type: object, required: true, closed: true, shape: Spent}
  .limits: {type: object, required: true, closed: true, shape: TaskLimits}
  .auto_resume: {type: boolean, required: true}
  .actions: {type: array, required: true}
  .actions.*: {type: string}
  .question: {type: null object, required: true, closed: true, shape: Question}
  .result: {type: null object, required: true}
  .result.*: {}
  .error: {type: null string, required: true}
  .partial_reason: {type: null string, required: true}
  .next_steps: {type: array, required: true}
  .next_steps.*: {type: object, closed: true, shape: NextStep}
  .finished_at: {type: null string, required: true, format: date-time}
  .goal: {type: null string, required: true}
  .ending: {type: null string, required: true}
  .attempts: {type: array, required: true}
  .attempts.*: {type: object, closed: true, shape: ActivityAttempt}
ActivityAttempt:
  .id: {type: string, required: true, format: uuid}
  .created_at: {type: string, required: true, format: date-time}
  .task_id: {type: string, required: true, format: uuid}
  .evaluator_id: {type: null string, required: true, format: uuid}
  .number: {type: integer, required: true}
  .proposer: {type: string, required: true}
  .summary: {type: string, required: true}
  .status: {type: string, required: true}
  .is_pending: {type: boolean}
  .reason: {type: string, required: true}
  .base_revision: {type: string, required: true}
  .revision: {type: null string, required: true}
  .validation_score: {type: null number, required: true}
  .validation_cases: {type: integer, required: true}
  .validation: {type: null object, required: true, closed: true, shape: Means}
  .baseline: {type: null object, closed: true, shape: Means}
  .earlier_attempt_id: {type: null string, required: true, format: uuid}
  .improvement_id: {type: null string, required: true, format: uuid}
  .verified: {type: boolean null, required: true}
  .verdict: {type: null string, required: true}
ActivityPage:
  .items: {type: array, required: true}
  .items.*: {type: object, closed: true, shape: Activity}
  .next_cursor: {type: null string, required: true}
Addresses:
  .public_url: {type: null string}
  .flower_url: {type: null string}
Agent:
  .id: {type: string, required: true, format: uuid}
  .created_at: {type: string, required: true, format: date-time}
  .project_id: {type: string, required: true, format: uuid}
  .name: {type: string, required: true}
  .active: {type: boolean, required: true}
  .excluded: {type: boolean, required: true}
  .may_quote_customers: {type: boolean, required: true}
  .origin: {type: string, required: true, enum: [code, traces, hand]}
  .framework: {type: null string, required: true}
  .path: {type: null string, required: true}
  .line: {type: integer null, required: true}
  .prompts: {type: array, required: true}
  .prompts.*: {type: object, closed: true, shape: PromptSlot}
  .is_entry: {type: boolean, required: true}
  .system: {type: null object, required: true, closed: true, shape: System}
  .slots: {type: array, required: true}
  .slots.*: {type: object, closed: true, shape: SystemSlot}
  .owned_paths: {type: array, required: true}
  .owned_paths.*: {type: string}
  .system_paths: {type: array, required: true}
  .system_paths.*: {type: string}
  .model: {type: null string, required: true}
  .tools: {type: array, required: true}
  .tools.*: {type: string}
  .memory_store: {type: null string, required: true}
  .selector: {type: null object, required: true, closed: true, shape: Selector}
  .selector_confirmed: {type: boolean, required: true}
  .edited: {type: array, required: true}
  .edited.*: {type: string}
  .variables: {type: array, required: true}
  .variables.*: {type: string}
  .config: {type: null object, required: true}
  .config.*: {}
AgentEvent:
  .agent: {type: string, required: true, minLength: 1, maxLength: 200}
  .reward: {type: null number}
  .error: {}
  .input: {}
  .output: {}
  .prompt_revision: {type: null string, minLength: 1, maxLength: 200}
  .environment: {type: null string, minLength: 1, maxLength: 200}
  .session_id: {type: null string, minLength: 1, maxLength: 200}
  .id: {type: null string, minLength: 1, maxLength: 200}
  .occurred_at: {type: null string, format: date-time}
AgentEventPage:
  .items: {type: array, required: true}
  .items.*: {type: object, closed: true, shape: AgentEvent}
  .next_cursor: {type: null string, required: true}
AgentHealth:
  .agent: {type: string, required: true}
  .agent_id: {type: null string, format: uuid}
  .status: {type: string, required: true, enum: [healthy, underperforming, critical, unknown]}
  .avg_reward: {type: null number}
  .error_rate: {type: null number}
  .events: {type: integer null}
  .rewards: {type: integer null}
AgentHealthPage:
  .items: {type: array, required: true}
  .items.*: {type: object, closed: true, shape: AgentHealth}
  .next_cursor: {type: null string, required: true}
AgentName:
  .id: {type: string, required: true, format: uuid}
  .name: {type: string, required: true}
AgentPage:
  .items: {type: array, required: true}
  .items.*: {type: object, closed: true, shape: Agent}
  .next_cursor: {type: null string, required: true}
AgentSummary:
  .agent_id: {type: null string, format: uuid}
  .name: {type: string, required: true}
  .project_id: {type: null string, format: uuid}
  .project_name: {type: null string}
  .status: {type: string, required: true}
  .events: {type: integer null}
  .avg_reward: {type: null number}
  .error_rate: {type: null number}
  .open_issues: {type: integer null}
AgentSummaryPage:
  .items: {type: array, required: true}
  .items.*: {type: object, closed: true, shape: AgentSummary}
  .next_cursor: {type: null string, required: true}
  .as_of: {type: null string, format: date-time}
  .problem: {type: null string}
Alert:
  .id: {type: string, required: true, format: uuid}
  .created_at: {type: string, required: true, format: date-time}
  .kind: {type: string, required: true}
  .title: {type: string, required: true}
  .text: {type: string, required: true}
  .link: {type: string, required: true}
  .project_id: {type: null string, required: true, format: uuid}
  .agent_id: {type: null string, required: true, format: uuid}
  .acknowledged_at: {type: null string, required: true, format: date-time}
  .acknowledged_by: {type: null string, required: true}
  .deliveries: {type: array, required: true}
  .deliveries.*: {type: object, closed: true, shape: Delivery}
AlertPage:
  .items: {type: array, required: true}
  .items.*: {type: object, closed: true, shape: Alert}
  .next_cursor: {type: null string, required: true}
Analyze:
  .auto_resume: {type: boolean, default: false}
  .max_traces: {type: integer, minimum: 1, maximum: 10000000}
  .catch_up_days: {type: number, minimum: 0.01, maximum: 7.0}
Answer:
  .answer: {type: string, required: true, minLength: 1, maxLength: 10000}
AnswerReview:
  .answers: {type: object}
  .answers.*: {type: string}
  .only_changed: {type: boolean, default: false}
  .accept_all: {type: boolean, default: false}
  .add_to: {type: null string, format: uuid}
Assess:
  .auto_resume: {type: boolean, default: false}
  .since: {type: null string, format: date-time}
  .until: {type: null string, format: date-time}
  .limit: {type: integer null, minimum: 1, maximum: 10000}
  .agent_id: {type: null string, format: uuid}
  .environment: {type: null string, minLength: 1, maxLength: 200}
  .trace_ids: {type: array null, minItems: 1, maxItems: 10000}
  .trace_ids.*: {type: string, minLength: 1, maxLength: 200}
  .connection_id: {type: null string, format: uuid}
  .pull: {type: boolean, default: true}
  .low_scores: {type: object}
  .low_scores.*: {type: null number}
  .diagnose: {type: boolean, default: true}
  .brain: {type: null object, closed: true, shape: Brain}
AssessResult:
  .project_id: {type: string, required: true, format: uuid}
  .outcome: {type: string, required: true, enum: [complete, partial]}
  .traces: {type: integer, required: true}
  .issue_ids: {type: array, required: true}
  .issue_ids.*: {type: string, format: uuid}
  .new_issue_ids: {type: array, required: true}
  .new_issue_ids.*: {type: string, format: uuid}
  .new_occurrences: {type: integer, required: true}
  .bindings: {type: array, required: true}
  .bindings.*: {type: object, shape: FilledBinding}
  .acquisition_ids: {type: array, required: true}
  .acquisition_ids.*: {type: string, format: uuid}
  .diagnosis: {type: null object, required: true, shape: DiagnosisCounts}
  .missing: {type: array, required: true}
  .missing.*: {type: object, shape: MissingSource}
  .notes: {type: array, required: true}
  .notes.*: {type: string}
Attempt:
  .id: {type: string, required: true, format: uuid}
  .created_at: {type: string, required: true, format: date-time}
  .task_id: {type: string, required: true, format: uuid}
  .evaluator_id: {type: null string, required: true, format: uuid}
  .number: {type: integer, required: true}
  .proposer: {type: string, required: true}
  .summary: {type: string, required: true}
  .status: {type: string, required: true}
  .is_pending: {type: boolean}
  .reason: {type: string, required: true}
  .base_revision: {type: string, required: true}
  .revision: {type: null string, required: true}
  .patch: {type: null string, required: true}
  .validation_score: {type: null number, required: true}
  .validation_cases: {type: integer, required: true}
  .validation: {type: null object, required: true, closed: true, shape: Means}
  .baseline: {type: null object, closed: true, shape: Means}
  .earlier_attempt_id: {type: null string, required: true, format: uuid}
AttemptPage:
  .items: {type: array, required: true}
  .items.*: {type: object, closed: true, shape: Attempt}
  .next_cursor: {type: null string, required: true}
AuditEntry:
  .id: {type: string, required: true, format: uuid}
  .created_at: {type: string, required: true, format: date-time}
  .actor: {type: string, required: true}
  .key_id: {type: null string, required: true, format: uuid}
  .action: {type: string, required: true}
  .subjects: {type: object, required: true}
  .subjects.*: {type: string}
AuditEntryPage:
  .items: {type: array, required: true}
  .items.*: {type: object, closed: true, shape: AuditEntry}
  .next_cursor: {type: null string, required: true}
BlindPair:
  .number: {type: integer, required: true}
  .input: {required: true}
  .expected: {required: true}
  .left: {type: array, required: true}
  .left.*: {type: object, closed: true, shape: ShownMessage}
  .right: {type: array, required: true}
  .right.*: {type: object, closed: true, shape: ShownMessage}
Brain:
  .model: {type: null string}
  .url: {type: null string}
  .key: {type: null string}
  .prices: {type: null string}
  .providers: {type: object}
  .providers.*: {type: object, closed: true, shape: ProviderAccess}
Branch:
  .with_test: {type: boolean, default: false}
  .name: {type: null string, minLength: 1, maxLength: 200}
Budget:
  .budget_bytes: {type: integer, required: true, minimum: 1, maximum: 4611686018427387904}
Case:
  .id: {type: string, required: true, format: uuid}
  .number: {type: integer, required: true}
  .input: {required: true}
  .expected: {required: true}
  .also_accepted: {type: array null, required: true}
  .also_accepted.*: {}
  .assertions: {type: array null, required: true}
  .assertions.*: {type: object}
  .assertions.*.*: {}
  .turns: {type: array null, required: true}
  .turns.*: {}
  .user: {type: null string, required: true}
  .expected_tools: {type: array null, required: true}
  .expected_tools.*: {type: object}
  .expected_tools.*.*: {}
  .tools_in_order: {type: boolean null, required: true}
  .tags: {type: array null, required: true}
  .tags.*: {type: string}
  .tool_results: {type: null object, required: true}
  .tool_results.*: {}
  .recorded_calls: {type: array null, required: true}
  .recorded_calls.*: {type: object}
  .recorded_calls.*.*: {}
  .group: {type: null string, required: true}
  .split: {type: string, required: true, enum: [train, validation, holdout]}
  .source: {type: string, required: true, enum: [file, trace, brain, person]}
  .origin: {type: string, required: true}
  .model_labelled: {type: boolean, required: true}
  .trace_id: {type: null string, required: true}
  .part: {type: null string, required: true, enum: [issue, low_score, error, rare_kind, ordinary]}
  .production_answer: {required: true}
  .accepted_by: {type: null string, required: true}
  .edited_by: {type: null string, required: true}
CaseChange:
  .number: {type: integer, required: true}
  .before: {type: null object, required: true, closed: true, shape: Case}
  .after: {type: null object, required: true, closed: true, shape: Case}
  .changed_fields: {type: array, required: true}
  .changed_fields.*: {type: string}
CaseChangePage:
  .items: {type: array, required: true}
  .items.*: {type: object, closed: true, shape: CaseChange}
  .next_cursor: {type: null string, required: true}
CaseFile:
  .file: {type: string, required: true, format: binary}
  .input_column: {type: null string}
  .expected_column: {type: null string}
  .group_column: {type: null string}
  .path: {type: null string, pattern: '^(?:^/)'}
  .version_of: {type: null string, format: uuid}
CasePage:
  .items: {type: array, required: true}
  .items.*: {type: object, closed: true, shape: Case}
  .next_cursor: {type: null string, required: true}
CaseResult:
  .score: {type: null number, required: true}
  .reliability: {type: null number, required: true}
  .latency_ms: {type: null number, required: true}
  .cost_usd: {type: null number, required: true}
  .output: {type: null string, required: true}
  .error: {type: null string, required: true}
  .rollout_id: {type: null string, required: true, format: uuid}
CaseValues:
  .input: {}
  .expected: {}
  .also_accepted: {type: array null}
  .also_accepted.*: {}
  .assertions: {type: array null}
  .assertions.*: {type: object}
  .assertions.*.*: {}
  .turns: {type: array null}
  .turns.*: {}
  .user: {type: null string}
  .expected_tools: {type: array null}
  .expected_tools.*: {}
  .tools_in_order: {type: boolean null}
  .tool_results: {type: null object}
  .tool_results.*: {}
  .recorded_calls: {type: array null}
  .recorded_calls.*: {type: object}
  .recorded_calls.*.*: {}
  .tags: {type: array null}
  .tags.*: {type: string}
  .group: {type: null string}
  .typed: {type: object}
  .typed.*: {type: string}
Channel:
  .id: {type: string, required: true, format: uuid}
  .created_at: {type: string, required: true, format: date-time}
  .name: {type: string, required: true}
  .kind: {type: string, required: true}
  .destination: {type: string, required: true}
  .from_environment: {type: boolean, required: true}
  .state: {type: string, required: true, enum: [ready, retrying, failing, stopped]}
  .error: {type: null string, required: true}
  .retry_at: {type: null string, required: true, format: date-time}
  .waiting: {type: integer, required: true}
  .failed: {type: integer, required: true}
  .last_delivered_at: {type: null string, required: true, format: date-time}
ChannelPage:
  .items: {type: array, required: true}
  .items.*: {type: object, closed: true, shape: Channel}
  .next_cursor: {type: null string, required: true}
ChannelTest:
  .ok: {type: boolean, required: true}
  .message: {type: string, required: true}
Chart:
  .since: {type: string, required: true, format: date-time}
  .until: {type: string, required: true, format: date-time}
  .title: {type: string, required: true}
  .unit: {type: string, required: true}
  .points: {type: array, required: true}
  .points.*: {type: object, closed: true, shape: ChartPoint}
  .deployments: {type: array, required: true}
  .deployments.*: {type: object, closed: true, shape: Deployment}
  .gaps: {type: array, required: true}
  .gaps.*: {type: object, closed: true, shape: CoverageGap}
ChartPoint:
  .comparison_id: {type: string, required: true, format: uuid}
  .series_id: {type: string, required: true, format: uuid}
  .since: {type: string, required: true, format: date-time}
  .until: {type: string, required: true, format: date-time}
  .verdict: {type: string, required: true, enum: [not_comparable, insufficient_evidence, improved, regressed, no_material_change]}
  .material_change: {type: boolean, required: true}
  .reference: {type: object, required: true, closed: true, shape: Estimate}
  .current: {type: object, required: true, closed: true, shape: Estimate}
  .difference: {type: object, required: true, closed: true, shape: Estimate}
  .expected: {type: null number}
  .n: {type: integer, required: true}
Check:
  .name: {type: string, required: true}
  .ok: {type: boolean, required: true}
  .problem: {type: null string, required: true}
CheckSummary:
  .id: {type: string, required: true, format: uuid}
  .created_at: {type: string, required: true, format: date-time}
  .agent_id: {type: string, required: true, format: uuid}
  .task_id: {type: string, required: true, format: uuid}
  .issue_id: {type: null string, required: true, format: uuid}
  .trace_ids: {type: array, required: true}
  .trace_ids.*: {type: string}
  .title: {type: string, required: true}
  .base_revision: {type: string, required: true}
  .failure: {type: string, required: true}
  .runs: {type: integer, required: true}
  .improvement_id: {type: null string, required: true, format: uuid}
  .retired_at: {type: null string, required: true, format: date-time}
  .retired_by: {type: null string, required: true}
  .retired_reason: {type: null string, required: true}
CheckSummaryPage:
  .items: {type: array, required: true}
  .items.*: {type: object, closed: true, shape: CheckSummary}
  .next_cursor: {type: null string, required: true}
Checks:
  .ok: {type: boolean, required: true}
  .checks: {type: array, required: true}
  .checks.*: {type: object, closed: true, shape: Check}
CitedLine:
  .path: {type: string, required: true}
  .line: {type: integer, required: true}
  .revision: {type: string, required: true}
  .excerpt: {type: array}
  .excerpt.*: {type: object, closed: true, shape: CodeLine}
CitedSpan:
  .trace_id: {type: string, required: true}
  .span_id: {type: string, required: true}
CitingIssue:
  .id: {type: string, required: true, format: uuid}
  .title: {type: string, required: true}
  .state: {type: string, required: true}
CodeLine:
  .line: {type: integer, required: true}
  .text: {type: string, required: true}
Cohorts:
  .reference: {type: string, required: true, pattern: '^(?:\S(.{0,198}\S)?$)'}
  .current: {type: string, required: true, pattern: '^(?:\S(.{0,198}\S)?$)'}
ComparedCase:
  .case_id: {type: string, required: true, format: uuid}
  .input: {required: true}
  .expected: {required: true}
  .expected_tools: {type: array null, required: true}
  .expected_tools.*: {type: object}
  .expected_tools.*.*: {}
  .outcome: {type: string, required: true, enum: [won, lost, tied, unscored]}
  .baseline: {type: object, required: true, closed: true, shape: CaseResult}
  .candidate: {type: object, required: true, closed: true, shape: CaseResult}
  .first_difference: {type: null object, required: true, closed: true, shape: FirstDifference}
ComparedCasePage:
  .items: {type: array, required: true}
  .items.*: {type: object, closed: true, shape: ComparedCase}
  .next_cursor: {type: null string, required: true}
ComparedSide:
  .estimate: {type: null number, required: true}
  .low: {type: null number, required: true}
  .high: {type: null number, required: true}
  .n: {type: integer, required: true}
  .zero_events: {type: boolean}
  .design_effect: {type: number}
  .since: {type: null string, format: date-time}
  .until: {type: null string, format: date-time}
  .traces: {type: integer null}
  .unknown_traces: {type: integer null}
  .rollout_traces: {type: integer}
  .revisions: {type: array}
  .revisions.*: {type: string}
  .digest: {type: null string}
  .coverage: {type: null object, closed: true, shape: Coverage}
Comparison:
  .verdict: {type: string, required: true, enum: [not_comparable, insufficient_evidence, improved, regressed, no_material_change]}
  .reasons: {type: array, required: true}
  .reasons.*: {type: string}
  .next_step: {type: string, required: true}
  .caveat: {type: string, required: true}
  .reference: {type: object, required: true, closed: true, shape: ComparedSide}
  .current: {type: object, required: true, closed: true, shape: ComparedSide}
  .difference: {type: object, required: true, closed: true, shape: Estimate}
  .expected: {type: null number}
  .expected_from: {type: null string, enum: [hour_of_week, older_weeks, hour_of_day, all_hours, same_hours]}
  .traces_needed: {type: integer null, required: true}
  .id: {type: string, required: true, format: uuid}
  .created_at: {type: string, required: true, format: date-time}
  .observation_id: {type: string, required: true, format: uuid}
  .series_id: {type: string, required: true, format: uuid}
  .measurement_id: {type: string, required: true, format: uuid}
  .name: {type: string, required: true}
  .title: {type: string, required: true}
  .version: {type: integer, required: true}
  .metric: {type: string, required: true}
  .aggregation: {type: string, required: true}
  .threshold: {type: number, required: true}
  .deployment_id: {type: null string, required: true, format: uuid}
  .window: {type: integer, required: true}
  .closes_window: {type: boolean, required: true}
  .material_change: {type: boolean, required: true}
ComparisonPage:
  .items: {type: array, required: true}
  .items.*: {type: object, closed: true, shape: Comparison}
  .next_cursor: {type: null string, required: true}
Connection:
  .id: {type: string, required: true, format: uuid}
  .created_at: {type: string, required: true, format: date-time}
  .project_id: {type: string, required: true, format: uuid}
  .name: {type: string, required: true}
  .provider: {type: string, required: true}
  .url: {type: string, required: true}
  .source_project: {type: null string, required: true}
  .workspace: {type: null string, required: true}
  .has_credentials: {type: boolean, required: true}
  .overlap_minutes: {type: integer, required: true}
ConnectionChange:
  .name: {type: string, minLength: 1, maxLength: 200}
  .url: {type: string, minLength: 1, maxLength: 2000}
  .source_project: {type: string, minLength: 1, maxLength: 200}
  .workspace: {type: null string, minLength: 1, maxLength: 200}
  .credentials: {type: object}
  .credentials.*: {type: string, maxLength: 8000}
  .overlap_minutes: {type: integer, minimum: 0, maximum: 10080}
ConnectionPage:
  .items: {type: array, required: true}
  .items.*: {type: object, closed: true, shape: Connection}
  .next_cursor: {type: null string, required: true}
ConnectionTest:
  .ok: {type: boolean, required: true}
  .message: {type: string, required: true}
  .api: {type: null string, required: true}
Coverage:
  .since: {type: string, required: true, format: date-time}
  .until: {type: string, required: true, format: date-time}
  .share: {type: null number, required: true}
  .complete: {type: boolean, required: true}
  .missed_traces: {type: integer, required: true}
  .gaps: {type: array, required: true}
  .gaps.*: {type: object, closed: true, shape: CoverageGap}
CoverageGap:
  .since: {type: string, required: true, format: date-time}
  .until: {type: string, required: true, format: date-time}
  .cause: {type: string, required: true, enum: [budget, too_large, disk, deleted, downtime, not_collected, partial]}
CreatedKey:
  .id: {type: string, required: true, format: uuid}
  .created_at: {type: string, required: true, format: date-time}
  .name: {type: string, required: true}
  .scope: {type: string, required: true, enum: [admin, read, agent]}
  .project_id: {type: null string, required: true, format: uuid}
  .revoked_at: {type: null string, required: true, format: date-time}
  .is_install_key: {type: boolean, required: true}
  .key: {type: string, required: true}
Credential:
  .name: {type: string, required: true}
  .variable: {type: string, required: true}
  .required: {type: boolean, required: true}
Cycle:
  .id: {type: string, required: true, format: uuid}
  .created_at: {type: string, required: true, format: date-time}
  .task_id: {type: string, required: true, format: uuid}
  .state: {type: string}
  .is_scheduled: {type: boolean}
  .checked_at: {type: null string, format: date-time}
  .finished_at: {type: null string, format: date-time}
  .agents: {type: null object}
  .agents.*: {type: integer}
  .escalated: {type: array}
  .escalated.*: {type: string}
  .proposals: {type: array}
  .proposals.*: {type: string, format: uuid}
  .followed_up: {type: array}
  .followed_up.*: {type: string}
  .problems: {type: array}
  .problems.*: {type: object, closed: true, shape: Remark}
  .notes: {type: array}
  .notes.*: {type: object, closed: true, shape: Remark}
  .outcome: {type: null string, enum: [successful, inconclusive]}
CyclePage:
  .items: {type: array, required: true}
  .items.*: {type: object, closed: true, shape: Cycle}
  .next_cursor: {type: null string, required: true}
CycleRemark:
  .part: {type: string, required: true}
  .agent: {type: null string, required: true}
  .message: {type: string, required: true}
CycleResult:
  .cycle_id: {type: string, required: true, format: uuid}
  .created_at: {type: string, required: true}
  .task_id: {type: string, required: true, format: uuid}
  .is_scheduled: {type: boolean, required: true}
  .checked_at: {type: null string, required: true}
  .agents: {type: null object, required: true}
  .agents.*: {type: integer}
  .escalated: {type: array, required: true}
  .escalated.*: {type: string}
  .proposals: {type: array, required: true}
  .proposals.*: {type: string, format: uuid}
  .followed_up: {type: array, required: true}
  .followed_up.*: {type: string, format: uuid}
  .problems: {type: array, required: true}
  .problems.*: {type: object, shape: CycleRemark}
  .notes: {type: array, required: true}
  .notes.*: {type: object, shape: CycleRemark}
  .outcome: {type: null string, required: true}
Dataset:
  .id: {type: string, required: true, format: uuid}
  .created_at: {type: string, required: true, format: date-time}
  .project_id: {type: string, required: true, format: uuid}
  .name: {type: string, required: true}
  .first_id: {type: string, required: true, format: uuid}
  .version: {type: integer, required: true}
  .is_newest: {type: boolean, required: true}
  .selection: {type: null string, required: true, enum: [labelled, without_model_labels]}
  .author: {type: null string, required: true}
  .summary: {type: string, required: true}
  .file_names: {type: array, required: true}
  .file_names.*: {type: string}
  .case_count: {type: integer, required: true}
  .split_counts: {type: object, required: true}
  .split_counts.*: {type: integer}
  .columns: {type: null object, required: true, closed: true, shape: DatasetColumns}
  .draw: {type: null object, required: true, closed: true, shape: TraceDraw}
  .is_labelled: {type: boolean, required: true}
  .labelled_count: {type: integer, required: true}
  .model_labelled: {type: integer, required: true}
  .notes: {type: array, required: true}
  .notes.*: {type: string}
DatasetColumns:
  .input: {type: null string, required: true}
  .expected: {type: null string, required: true}
  .group: {type: null string, required: true}
DatasetName:
  .name: {type: string, required: true, pattern: '^(?:\s*\S)', maxLength: 200}
DatasetPage:
  .items: {type: array, required: true}
  .items.*: {type: object, closed: true, shape: Dataset}
  .next_cursor: {type: null string, required: true}
Definition:
  .metric: {type: string, required: true, enum: [latency_ms, cost_usd, model_cost_usd, tokens, quality, failure_rate, issue_recurrence, tool_error_rate]}
  .aggregation: {type: string, enum: [mean, p95]}
  .direction: {type: string, enum: [lower, higher]}
  .threshold: {type: number, minimum: 0.0}
  .current_hours: {type: number, minimum: 0.001, maximum: 8784.0}
  .reference_hours: {type: number, minimum: 0.001, maximum: 8784.0}
  .min_samples: {type: integer, minimum: 1, maximum: 1000000000}
  .min_coverage: {type: number, minimum: 0.0, maximum: 1.0}
  .population: {type: null object, closed: true, shape: Population}
  .score_key: {type: null string, minLength: 1, maxLength: 200}
  .rubric_id: {type: null string, format: uuid}
  .issue_id: {type: null string, format: uuid}
  .allow_brain_reviews: {type: boolean}
  .unset_is_ok: {type: boolean}
  .settle_minutes: {type: number, minimum: 0.0, maximum: 10080.0}
  .cohorts: {type: null object, closed: true, shape: Cohorts}
DeleteEvidence:
  .before: {type: string, required: true, format: date-time}
  .dry_run: {type: boolean, default: false}
Deletion:
  .traces: {type: integer, required: true}
  .spans: {type: integer, required: true}
  .freed_bytes: {type: integer, required: true}
  .spared: {type: integer, required: true}
  .dry_run: {type: boolean, required: true}
Delivery:
  .id: {type: string, required: true, format: uuid}
  .created_at: {type: string, required: true, format: date-time}
  .alert_id: {type: string, required: true, format: uuid}
  .channel_id: {type: string, required: true, format: uuid}
  .channel: {type: string, required: true}
  .state: {type: string, required: true, enum: [pending, delivered, failed]}
  .attempts: {type: integer, required: true}
  .error: {type: null string, required: true}
  .delivered_at: {type: null string, required: true, format: date-time}
DeliveryPage:
  .items: {type: array, required: true}
  .items.*: {type: object, closed: true, shape: Delivery}
  .next_cursor: {type: null string, required: true}
Deployment:
  .id: {type: string, required: true, format: uuid}
  .created_at: {type: string, required: true, format: date-time}
  .agent_id: {type: string, required: true, format: uuid}
  .kind: {type: string, required: true, enum: [release, rollback, prompt]}
  .origin: {type: string, required: true, enum: [declared, trace_reported]}
  .release: {type: string, required: true}
  .environment: {type: string, required: true}
  .revision: {type: string, required: true}
  .deployed_at: {type: null string, required: true, format: date-time}
  .first_seen_at: {type: null string, required: true, format: date-time}
  .recorded_by: {type: null string, required: true}
  .withdrawn_at: {type: null string, required: true, format: date-time}
  .improvement_id: {type: null string, required: true, format: uuid}
  .tested_revision: {type: null string, required: true}
  .is_tested_revision: {type: boolean null, required: true}
  .same_tree: {type: boolean null, required: true}
  .holds_patch: {type: boolean null, required: true}
  .revision_note: {type: null string, required: true}
DeploymentPage:
  .items: {type: array, required: true}
  .items.*: {type: object, closed: true, shape: Deployment}
  .next_cursor: {type: null string, required: true}
DeploymentTime:
  .deployed_at: {type: string, required: true, format: date-time}
DetectResult:
  .agent_ids: {type: array, required: true}
  .agent_ids.*: {type: string, format: uuid}
  .skipped: {type: array, required: true}
  .skipped.*: {type: object, shape: SkippedFile}
  .revision: {type: string, required: true}
  .notes: {type: array, required: true}
  .notes.*: {type: string}
Detection:
  .task: {type: null object, required: true, closed: true, shape: Task}
Diagnosis:
  .model: {type: string, required: true}
  .cause: {type: null string, required: true}
  .suggestion: {type: null string, required: true}
  .spans: {type: array, required: true}
  .spans.*: {type: object, closed: true, shape: CitedSpan}
  .code: {type: array, required: true}
  .code.*: {type: object, closed: true, shape: CitedLine}
  .pattern: {type: null object}
DiagnosisCounts:
  .model: {type: string, required: true}
  .traces: {type: integer, required: true}
  .findings: {type: integer, required: true}
  .dropped: {type: integer, required: true}
DraftCasesResult:
  .dataset_id: {type: string, required: true, format: uuid}
  .case_count: {type: integer, required: true}
  .notes: {type: array, required: true}
  .notes.*: {type: string}
  .partial_reason: {type: null string}
DraftedSetup:
  .parts: {type: object, required: true}
  .parts.*: {type: string}
  .files: {type: object, required: true}
  .files.*: {type: string}
  .toml: {type: string, required: true}
Edit:
  .name: {type: string}
  .prompts: {type: array, maxItems: 100}
  .prompts.*: {type: string}
  .owned_paths: {type: array, maxItems: 1000}
  .owned_paths.*: {type: string}
  .model: {type: null string}
  .tools: {type: array, maxItems: 1000}
  .tools.*: {type: string}
  .memory_store: {type: null string}
  .selector: {type: null object, closed: true, shape: Selector}
  .reset: {type: array}
  .reset.*: {type: string, enum: [name, prompts, owned_paths, model, tools, memory_store, selector]}
Error:
  .code: {type: string, required: true}
  .message: {type: string, required: true}
  .errors: {type: object}
  .errors.*: {}
  .next_steps: {type: array}
  .next_steps.*: {type: object, closed: true, shape: NextStep}
Estimate:
  .estimate: {type: null number, required: true}
  .low: {type: null number, required: true}
  .high: {type: null number, required: true}
Evaluate:
  .auto_resume: {type: boolean, default: false}
  .revision: {type: string, default: HEAD, pattern: '^(?:[^\s-][^\n]{0,199}$)'}
  .against: {type: null string, pattern: '^(?:[^\s-][^\n]{0,199}$)'}
  .min_score: {type: null number, minimum: 0.0, maximum: 1.0}
  .freeze_from: {type: null string, pattern: '^(?:[^\s-][^\n]{0,199}$)'}
  .evaluator_id: {type: null string, format: uuid}
  .repeats: {type: integer null, minimum: 1, maximum: 20}
  .accept_plan: {type: boolean, default: false}
  .with_train: {type: boolean, default: false}
  .limits: {type: object, closed: true, shape: EvaluationLimits}
  .brain: {type: null object, closed: true, shape: Brain}
  .shell_path: {type: null string}
EvaluateResult:
  .revision: {type: string, required: true}
  .against: {type: null string, required: true}
  .evaluator_id: {type: string, required: true, format: uuid}
  .evaluator_version: {type: integer, required: true}
  .dataset_id: {type: string, required: true, format: uuid}
  .outcome: {type: string, required: true, enum: [passed, failed, inconclusive]}
  .reason: {type: string, required: true}
  .cases: {type: integer, required: true}
  .scored: {type: integer null, required: true}
  .score: {type: null object, required: true, closed: true, shape: Interval}
  .comparison: {type: null object, required: true, shape: RevisionComparison}
  .worst_cases: {type: array, required: true}
  .worst_cases.*: {type: object, shape: WorstCase}
  .by_tag: {type: array}
  .by_tag.*: {type: object, shape: TagResult}
  .pass_k: {type: array}
  .pass_k.*: {type: object, shape: PassRate}
  .notes: {type: array, required: true}
  .notes.*: {type: string}
Evaluated:
  .at: {type: string, required: true, format: date-time}
  .verified: {type: boolean, required: true}
  .reason: {type: string, required: true}
  .revision: {type: null string, required: true}
EvaluationLimits:
  .max_calls: {type: integer null, minimum: 1, maximum: 1000000000}
  .max_seconds: {type: null number, minimum: 0.0}
  .max_cost_usd: {type: null number, minimum: 0.0}
Event:
  .id: {type: string, required: true, format: uuid}
  .created_at: {type: string, required: true, format: date-time}
  .state: {type: string, required: true, enum: [queued, running, needs_input, paused, interrupted, succeeded, failed, cancelled]}
  .message: {type: string, required: true}
  .is_announcement: {type: boolean, required: true}
EventPage:
  .items: {type: array, required: true}
  .items.*: {type: object, closed: true, shape: Event}
  .next_cursor: {type: null string, required: true}
EventsTaken:
  .stored: {type: integer, required: true}
  .known: {type: integer, required: true}
Evidence:
  .budget_bytes: {type: integer, required: true, minimum: 1, maximum: 4611686018427387904}
  .used_bytes: {type: integer, required: true}
  .state: {type: string, required: true, enum: [ok, needs_attention]}
  .problem: {type: null string, required: true}
Facts:
  .improvement_id: {type: string, required: true, format: uuid}
  .evaluated: {type: object, required: true, closed: true, shape: Evaluated}
  .selected: {type: null object, required: true, closed: true, shape: Selected}
  .deployed: {type: array, required: true}
  .deployed.*: {type: object, closed: true, shape: Deployment}
  .observed: {type: array, required: true}
  .observed.*: {type: object, closed: true, shape: Series}
Figure:
  .mean: {type: null number, required: true}
  .p95: {type: null number}
  .n: {type: integer, required: true}
FilledBinding:
  .agent_id: {type: string, required: true, format: uuid}
  .name: {type: string, required: true}
  .new: {type: boolean, required: true}
  .filled: {type: object, required: true, shape: FilledFields}
FilledFields:
  .selector: {type: object}
  .model: {type: string}
  .tools: {type: array}
  .tools.*: {type: string}
FirstDifference:
  .baseline: {type: object, required: true, closed: true, shape: StepTaken}
  .candidate: {type: object, required: true, closed: true, shape: StepTaken}
Fix:
  .auto_resume: {type: boolean, default: false}
  .issue_id: {type: null string, format: uuid}
  .trace_id: {type: null string, minLength: 1}
  .description: {type: null string, pattern: '^(?:\s*\S)', maxLength: 10000}
  .quality_margin: {type: number, default: 0.1, minimum: 0.0, maximum: 1.0}
  .limits: {type: object, closed: true, shape: Limits}
  .brain: {type: null object, closed: true, shape: Brain}
  .editor: {type: null string, pattern: '^(?:(chat|(claude|codex)(:\w[\w.:/@\[\]-]{0,199})?)$)'}
  .shell_path: {type: null string}
FixResult:
  .outcome: {type: string, required: true, enum: [verified, not_verified]}
  .reason: {type: string, required: true}
  .improvement_id: {type: null string, required: true, format: uuid}
  .reproduced: {type: boolean, required: true}
  .check_id: {type: null string, required: true, format: uuid}
  .issue_id: {type: null string, required: true, format: uuid}
  .trace_ids: {type: array, required: true}
  .trace_ids.*: {type: string}
  .notes: {type: array, required: true}
  .notes.*: {type: string}
FollowUp:
  .before: {type: object, closed: true, shape: Rewards}
  .after: {type: object, closed: true, shape: Rewards}
  .summary: {type: string}
  .verdict: {type: string}
  .comparison: {type: object, closed: true, shape: Judgement}
FromBrain:
  .auto_resume: {type: boolean, default: false}
  .count: {type: integer, default: 150, minimum: 1, maximum: 5000}
  .dataset_id: {type: null string, format: uuid}
  .details: {type: null string, maxLength: 10000}
  .max_cost_usd: {type: null number, minimum: 0.0}
  .brain: {type: null object, closed: true, shape: Brain}
FromTraces:
  .limit: {type: integer, default: 500, minimum: 1, maximum: 5000}
  .since: {type: null string, format: date-time}
  .until: {type: null string, format: date-time}
  .issue_id: {type: null string, format: uuid}
  .score_key: {type: null string}
  .below: {type: null number}
  .errors: {type: boolean, default: false}
Gap:
  .id: {type: string, required: true, format: uuid}
  .created_at: {type: string, required: true, format: date-time}
  .reason: {type: string, required: true, enum: [budget, too_large, disk, deleted]}
  .since: {type: string, required: true, format: date-time}
  .until: {type: string, required: true, format: date-time}
  .requests: {type: integer, required: true}
GapPage:
  .items: {type: array, required: true}
  .items.*: {type: object, closed: true, shape: Gap}
  .next_cursor: {type: null string, required: true}
Go:
  .auto_resume: {type: boolean, default: false}
  .goal: {type: string, required: true, enum: [quality, reliability, latency, cost, custom]}
  .details: {type: null string, maxLength: 10000}
  .min_effect: {type: number, default: 0.05, minimum: 0.0, maximum: 1.0}
  .quality_margin: {type: number, default: 0.1, minimum: 0.0, maximum: 1.0}
  .scorer: {type: null string, minLength: 1, maxLength: 10000}
  .env: {type: array}
  .env.*: {type: string}
  .agent_model: {type: null string}
  .repeats: {type: integer null, minimum: 1, maximum: 20}
  .accept_plan: {type: boolean, default: false}
  .editor: {type: null string, pattern: '^(?:(chat|(claude|codex)(:\w[\w.:/@\[\]-]{0,199})?)$)'}
  .limits: {type: object, closed: true, shape: Limits}
  .dataset_id: {type: null string, format: uuid}
  .issue_id: {type: null string, format: uuid}
  .brain: {type: null object, closed: true, shape: Brain}
  .shell_path: {type: null string}
GoPreview:
  .revision: {type: null string, required: true}
  .parts: {type: array, required: true}
  .parts.*: {type: object, closed: true, shape: PlanPart}
  .dataset_id: {type: null string, required: true, format: uuid}
  .slots: {type: array, required: true}
  .slots.*: {type: string}
  .owned_paths: {type: array, required: true}
  .owned_paths.*: {type: string}
  .tools: {type: array, required: true}
  .tools.*: {type: object, closed: true, shape: PlannedTool}
  .questions: {type: array, required: true}
  .questions.*: {type: object, closed: true, shape: PlanRemark}
  .missing: {type: array, required: true}
  .missing.*: {type: object, closed: true, shape: PlanRemark}
GoResult:
  .outcome: {type: string, required: true, enum: [verified, not_verified]}
  .reason: {type: string, required: true}
  .improvement_id: {type: null string, format: uuid}
  .holdout: {type: null object, shape: HoldoutResult}
  .trade_off: {type: array null}
  .trade_off.*: {type: object, shape: TradeOffSide}
  .goal: {type: string, required: true}
  .dataset_id: {type: null string, format: uuid}
  .evaluator_id: {type: null string, format: uuid}
  .drafted: {type: null object, shape: DraftedSetup}
  .application_was_run: {type: boolean null}
  .model_labelled: {type: integer null}
  .basis: {type: null string, enum: [labels, model_labels, judge, checked_judge, rule, none]}
  .by_tag: {type: array}
  .by_tag.*: {type: object, shape: TagResult}
  .pass_k: {type: array}
  .pass_k.*: {type: object, shape: PassRate}
  .notes: {type: array, required: true}
  .notes.*: {type: string}
GradedRun:
  .id: {type: string, required: true, format: uuid}
  .input: {required: true}
  .output: {required: true}
  .score: {type: null number, required: true}
  .feedback: {type: null string, required: true}
  .review: {type: null object, required: true, closed: true, shape: RolloutReview}
  .agrees: {type: boolean null, required: true}
GradedRunPage:
  .items: {type: array, required: true}
  .items.*: {type: object, closed: true, shape: GradedRun}
  .next_cursor: {type: null string, required: true}
Grant:
  .agent_id: {type: string, required: true, format: uuid}
  .agent: {type: string, required: true}
  .origin: {type: string, required: true, enum: [config, provider, person, with_key]}
GrantRequest:
  .name: {type: string, required: true, pattern: '^(?:[A-Za-z_][A-Za-z0-9_]{0,199}$)'}
GrantedNames:
  .names: {type: array, required: true}
  .names.*: {type: string}
Guardrail:
  .holds: {type: boolean, required: true}
  .change: {type: null number, required: true}
  .lower_bound: {type: null number, required: true}
  .margin: {type: number, required: true}
  .cases: {type: integer, required: true}
  .reason: {type: string, required: true}
Holdout:
  .goal: {type: string, required: true}
  .cases: {type: integer, required: true}
  .cases_not_run: {type: integer}
  .stopped: {type: null string}
  .scored: {type: integer, required: true}
  .won: {type: integer, required: true}
  .lost: {type: integer, required: true}
  .baseline: {type: null number, required: true}
  .candidate: {type: null number, required: true}
  .baseline_interval: {type: null object, required: true, closed: true, shape: Interval}
  .candidate_interval: {type: null object, required: true, closed: true, shape: Interval}
  .gain: {type: null object, required: true, closed: true, shape: Interval}
  .effect: {type: null number, required: true}
  .min_effect: {type: number, required: true}
  .p_value: {type: null number, required: true}
  .alpha: {type: number, required: true}
  .use: {type: integer, required: true}
  .guardrail: {type: null object, required: true, closed: true, shape: Guardrail}
  .quality_basis: {type: null string, required: true}
  .parts: {type: array, required: true}
  .parts.*: {type: object, closed: true, shape: Part}
  .probes: {type: null string}
HoldoutResult:
  .goal: {type: string, required: true}
  .cases: {type: integer, required: true}
  .scored: {type: integer, required: true}
  .won: {type: integer, required: true}
  .lost: {type: integer, required: true}
  .baseline: {type: null number, required: true}
  .candidate: {type: null number, required: true}
  .baseline_interval: {type: null object, required: true, closed: true, shape: Interval}
  .candidate_interval: {type: null object, required: true, closed: true, shape: Interval}
  .gain: {type: null object, required: true, closed: true, shape: Interval}
  .effect: {type: null number, required: true}
  .min_effect: {type: number, required: true}
  .p_value: {type: null number, required: true}
  .alpha: {type: number, required: true}
  .use: {type: integer, required: true}
  .guardrail: {type: null object, required: true, shape: Guardrail}
  .quality_basis: {type: null string, required: true, enum: [scores, same_answers, crashes]}
  .probes: {type: null string, enum: [passed, failed, unfinished]}
  .stopped: {type: null string, enum: [settled, futile, overtaken]}
  .cases_not_run: {type: integer, default: 0}
  .parts: {type: array}
  .parts.*: {type: object, shape: PartResult}
HousekeepingResult:
  .requests: {type: integer, required: true}
  .pulses: {type: integer, required: true}
ImportCounts:
  .stored: {type: integer, required: true}
  .known: {type: integer, required: true}
  .rejected: {type: integer, required: true}
  .reasons: {type: array, required: true}
  .reasons.*: {type: object, closed: true, shape: ImportReason}
ImportReason:
  .reason: {type: string, required: true}
  .count: {type: integer, required: true}
  .example: {type: null string, required: true}
Improvement:
  .id: {type: string, required: true, format: uuid}
  .created_at: {type: string, required: true, format: date-time}
  .agent_id: {type: string, required: true, format: uuid}
  .attempt_id: {type: string, required: true, format: uuid}
  .task_id: {type: string, required: true, format: uuid}
  .evaluator_id: {type: null string, required: true, format: uuid}
  .goal: {type: string, required: true}
  .issue_id: {type: null string, required: true, format: uuid}
  .summary: {type: string, required: true}
  .verified: {type: boolean, required: true}
  .reason: {type: string, required: true}
  .basis: {required: true, enum: [labels, model_labels, judge, checked_judge, rule, none]}
  .failed_again_id: {type: null string, required: true, format: uuid}
  .can_be_reviewed: {type: boolean, required: true}
  .review: {type: null object, required: true, closed: true, shape: ReviewResult}
  .holdout: {type: null object, required: true, closed: true, shape: Holdout}
  .trade_off: {type: array null, required: true}
  .trade_off.*: {type: object, closed: true, shape: Side}
  .repair: {type: null object, required: true}
  .repair.*: {}
  .selected_at: {type: null string, required: true, format: date-time}
  .selected_by: {type: null string, required: true}
  .branch: {type: null string, required: true}
  .branch_state: {type: null string, required: true, enum: [present, deleted, rewritten, unknown]}
  .pull_request_url: {type: null string, required: true}
  .base_revision: {type: string, required: true}
  .revision: {type: string, required: true}
  .patch: {type: string, required: true}
ImprovementPage:
  .items: {type: array, required: true}
  .items.*: {type: object, closed: true, shape: Improvement}
  .next_cursor: {type: null string, required: true}
Interval:
  .estimate: {type: number, required: true}
  .low: {type: number, required: true}
  .high: {type: number, required: true}
Issue:
  .id: {type: string, required: true, format: uuid}
  .created_at: {type: string, required: true, format: date-time}
  .project_id: {type: string, required: true, format: uuid}
  .agent_id: {type: null string, required: true, format: uuid}
  .agent_name: {type: null string, required: true}
  .kind: {type: string, required: true}
  .title: {type: string, required: true}
  .severity: {type: string, required: true, enum: [high, medium, low]}
  .state: {type: string, required: true, enum: [open, closed, ignored]}
  .occurrence_count: {type: integer, required: true}
  .size: {type: null object, required: true, closed: true, shape: IssueSize}
  .recurrence_count: {type: integer, required: true}
  .first_seen_at: {type: null string, required: true, format: date-time}
  .last_seen_at: {type: null string, required: true, format: date-time}
  .threshold: {type: null number, required: true}
  .advice: {type: null string, required: true}
  .diagnosis: {type: null object, required: true, closed: true, shape: Diagnosis}
  .review_rule: {type: null object, required: true, closed: true, shape: ReviewRule}
  .triaged_by: {type: null string, required: true}
  .triaged_at: {type: null string, required: true, format: date-time}
  .triage_note: {type: null string, required: true}
  .improvements: {type: array, required: true}
  .improvements.*: {type: object, closed: true, shape: IssueImprovement}
IssueImprovement:
  .id: {type: string, required: true, format: uuid}
  .created_at: {type: string, required: true, format: date-time}
  .summary: {type: string, required: true}
  .verified: {type: boolean, required: true}
  .is_repair: {type: boolean, required: true}
  .failed_again_id: {type: null string, required: true, format: uuid}
IssuePage:
  .items: {type: array, required: true}
  .items.*: {type: object, closed: true, shape: Issue}
  .next_cursor: {type: null string, required: true}
IssueSize:
  .basis: {type: string, required: true, enum: [rule, pattern, reviewed, estimated]}
  .traces: {type: integer, required: true}
  .count: {type: integer, required: true}
  .share: {type: number, required: true}
  .low: {type: integer null, required: true}
  .high: {type: integer null, required: true}
  .reviewed: {type: integer, required: true}
  .assessed_at: {type: string, required: true, format: date-time}
Join:
  .into: {type: string, required: true, format: uuid}
JudgeCheck:
  .is_checked: {type: boolean, required: true}
  .reviews: {type: integer, required: true}
  .agreement: {type: null object, required: true, closed: true, shape: Interval}
  .summary: {type: string, required: true}
JudgedTrace:
  .id: {type: string, required: true, format: uuid}
  .created_at: {type: string, required: true, format: date-time}
  .trace_id: {type: string, required: true}
  .rubric_id: {type: string, required: true, format: uuid}
  .rubric_version: {type: integer, required: true}
  .judge: {type: string, required: true}
  .score: {type: null number, required: true}
  .reason: {type: string, required: true}
JudgedTracePage:
  .items: {type: array, required: true}
  .items.*: {type: object, closed: true, shape: JudgedTrace}
  .next_cursor: {type: null string, required: true}
Judgement:
  .verdict: {type: string, required: true, enum: [not_comparable, insufficient_evidence, improved, regressed, no_material_change]}
  .reasons: {type: array, required: true}
  .reasons.*: {type: string}
  .next_step: {type: string, required: true}
  .caveat: {type: string, required: true}
  .reference: {type: object, required: true, closed: true, shape: ComparedSide}
  .current: {type: object, required: true, closed: true, shape: ComparedSide}
  .difference: {type: object, required: true, closed: true, shape: Estimate}
  .expected: {type: null number}
  .expected_from: {type: null string, enum: [hour_of_week, older_weeks, hour_of_day, all_hours, same_hours]}
  .traces_needed: {type: integer null, required: true}
Key:
  .id: {type: string, required: true, format: uuid}
  .created_at: {type: string, required: true, format: date-time}
  .name: {type: string, required: true}
  .scope: {type: string, required: true, enum: [admin, read, agent]}
  .project_id: {type: null string, required: true, format: uuid}
  .revoked_at: {type: null string, required: true, format: date-time}
  .is_install_key: {type: boolean, required: true}
KeyName:
  .name: {type: string, required: true, minLength: 1, maxLength: 100}
KeyPage:
  .items: {type: array, required: true}
  .items.*: {type: object, closed: true, shape: Key}
  .next_cursor: {type: null string, required: true}
KindSpent:
  .tokens: {type: integer null, required: true}
  .cost_usd: {type: null number, required: true}
  .unpriced_calls: {type: integer, required: true}
Label:
  .case_id: {type: string, required: true, format: uuid}
  .expected: {}
Lesson:
  .id: {type: string, required: true, format: uuid}
  .created_at: {type: string, required: true, format: date-time}
  .version: {type: integer, required: true}
  .kind: {type: string, required: true, enum: [verified, not_verified, failed, rejected, improved, regressed]}
  .title: {type: string, required: true}
  .text: {type: string, required: true}
  .uncertainty: {type: string, required: true}
  .evidence: {type: array, required: true}
  .evidence.*: {type: object, closed: true, shape: LessonEvidence}
  .project_id: {type: string, required: true, format: uuid}
  .agent_id: {type: null string, required: true, format: uuid}
  .label: {type: string, required: true}
  .updated_at: {type: string, required: true, format: date-time}
  .retired_at: {type: null string, required: true, format: date-time}
  .retired_by: {type: null string, required: true}
  .retired_reason: {type: null string, required: true}
LessonEvidence:
  .kind: {type: string, required: true}
  .id: {type: string, required: true}
LessonPage:
  .items: {type: array, required: true}
  .items.*: {type: object, closed: true, shape: Lesson}
  .next_cursor: {type: null string, required: true}
LessonUse:
  .id: {type: string, required: true, format: uuid}
  .created_at: {type: string, required: true, format: date-time}
  .task_id: {type: string, required: true, format: uuid}
  .lesson_id: {type: null string, required: true, format: uuid}
  .version: {type: integer null, required: true}
  .label: {type: string, required: true}
  .title: {type: null string, required: true}
  .stance: {type: string, required: true}
  .reason: {type: null string, required: true}
LessonUsePage:
  .items: {type: array, required: true}
  .items.*: {type: object, closed: true, shape: LessonUse}
  .next_cursor: {type: null string, required: true}
LessonVersion:
  .id: {type: string, required: true, format: uuid}
  .created_at: {type: string, required: true, format: date-time}
  .version: {type: integer, required: true}
  .kind: {type: string, required: true, enum: [verified, not_verified, failed, rejected, improved, regressed]}
  .title: {type: string, required: true}
  .text: {type: string, required: true}
  .uncertainty: {type: string, required: true}
  .evidence: {type: array, required: true}
  .evidence.*: {type: object, closed: true, shape: LessonEvidence}
LessonVersionPage:
  .items: {type: array, required: true}
  .items.*: {type: object, closed: true, shape: LessonVersion}
  .next_cursor: {type: null string, required: true}
Limits:
  .max_calls: {type: integer, default: 1000, minimum: 1, maximum: 1000000000}
  .max_seconds: {type: null number, minimum: 0.0}
  .max_cost_usd: {type: null number, minimum: 0.0}
ListedTask:
  .id: {type: string, required: true, format: uuid}
  .created_at: {type: string, required: true, format: date-time}
  .kind: {type: string, required: true}
  .state: {type: string, required: true, enum: [queued, running, needs_input, paused, interrupted, succeeded, failed, cancelled]}
  .progress: {type: null object, required: true, closed: true, shape: Progress}
  .spent: {type: object, required: true, closed: true, shape: Spent}
  .limits: {type: object, required: true, closed: true, shape: TaskLimits}
  .auto_resume: {type: boolean, required: true}
  .actions: {type: array, required: true}
  .actions.*: {type: string}
  .question: {type: null object, required: true, closed: true, shape: Question}
  .result: {type: null object, required: true}
  .result.*: {}
  .error: {type: null string, required: true}
  .partial_reason: {type: null string, required: true}
  .next_steps: {type: array, required: true}
  .next_steps.*: {type: object, closed: true, shape: NextStep}
  .finished_at: {type: null string, required: true, format: date-time}
  .subject: {type: object, required: true, closed: true, shape: Subject}
ListedTaskPage:
  .items: {type: array, required: true}
  .items.*: {type: object, closed: true, shape: ListedTask}
  .next_cursor: {type: null string, required: true}
LoopSettings:
  .cycle_enabled: {type: boolean}
  .cycle_minutes: {type: number}
  .cycle_min_events: {type: integer}
  .reward_threshold: {type: number}
  .error_escalate: {type: number}
LoopStats:
  .agents: {type: null object}
  .agents.*: {type: integer}
  .proposals: {type: null object}
  .proposals.*: {type: integer}
  .outcomes: {type: null object}
  .outcomes.*: {type: integer}
  .verdicts: {type: null object}
  .verdicts.*: {type: integer}
  .cycles: {type: integer}
  .last_cycle: {type: null object, closed: true, shape: Cycle}
  .next_cycle_at: {type: null string, format: date-time}
  .settings: {type: object, closed: true, shape: LoopSettings}
  .external: {type: array}
  .external.*: {type: string}
Means:
  .score: {type: null number, required: true}
  .quality: {type: null number, required: true}
  .reliability: {type: null number, required: true}
  .latency_ms: {type: null number, required: true}
  .cost_usd: {type: null number, required: true}
Measurement:
  .metric: {type: string, required: true, enum: [latency_ms, cost_usd, model_cost_usd, tokens, quality, failure_rate, issue_recurrence, tool_error_rate]}
  .aggregation: {type: string, enum: [mean, p95]}
  .direction: {type: string, enum: [lower, higher]}
  .threshold: {type: number, minimum: 0.0}
  .current_hours: {type: number, minimum: 0.001, maximum: 8784.0}
  .reference_hours: {type: number, minimum: 0.001, maximum: 8784.0}
  .min_samples: {type: integer, minimum: 1, maximum: 1000000000}
  .min_coverage: {type: number, minimum: 0.0, maximum: 1.0}
  .population: {type: null object, closed: true, shape: Population}
  .score_key: {type: null string, minLength: 1, maxLength: 200}
  .rubric_id: {type: null string, format: uuid}
  .issue_id: {type: null string, format: uuid}
  .allow_brain_reviews: {type: boolean}
  .unset_is_ok: {type: boolean}
  .settle_minutes: {type: number, minimum: 0.0, maximum: 10080.0}
  .cohorts: {type: null object, closed: true, shape: Cohorts}
  .id: {type: string, required: true, format: uuid}
  .created_at: {type: string, required: true, format: date-time}
  .monitor_id: {type: string, required: true, format: uuid}
  .name: {type: string, required: true}
  .title: {type: string, required: true}
  .version: {type: integer, required: true}
  .accepted: {type: boolean, required: true}
  .active: {type: boolean, required: true}
  .accepted_at: {type: null string, required: true, format: date-time}
  .accepted_by: {type: null string, required: true}
  .retired_at: {type: null string, required: true, format: date-time}
MeasurementPage:
  .items: {type: array, required: true}
  .items.*: {type: object, closed: true, shape: Measurement}
  .next_cursor: {type: null string, required: true}
MeasurementTrial:
  .summary: {type: string, required: true}
  .hours: {type: integer, required: true}
  .traces: {type: integer, required: true}
  .sensitivities: {type: array, required: true}
  .sensitivities.*: {type: object, closed: true, shape: Sensitivity}
  .replayed_hours: {type: integer, required: true}
  .false_verdict: {type: null string, required: true}
MemoryEntry:
  .key: {type: string, required: true, minLength: 1, maxLength: 200}
  .text: {type: string, required: true}
  .updated_at: {type: string, required: true, format: date-time}
MemoryEntryPage:
  .items: {type: array, required: true}
  .items.*: {type: object, closed: true, shape: MemoryEntry}
  .next_cursor: {type: null string, required: true}
MemoryKey:
  .key: {type: string, required: true, minLength: 1, maxLength: 200}
MissingSource:
  .what: {type: string, required: true, enum: [code, provider, brain]}
  .message: {type: string, required: true}
ModelChoice:
  .source: {type: string, required: true, enum: [stored, environment, none]}
  .model: {type: null string, required: true}
  .url: {type: null string, required: true}
  .has_key: {type: boolean, required: true}
  .input_price: {type: null number}
  .output_price: {type: null number}
  .set_by: {type: null string}
  .set_at: {type: null string, format: date-time}
  .environment_model: {type: null string, required: true}
  .default_local_model: {type: string, required: true}
  .example_models: {type: object, required: true}
  .example_models.*: {type: string}
  .test: {type: null object, required: true, closed: true, shape: Task}
ModelTestResult:
  .model: {type: string, required: true}
  .answer: {type: string, required: true}
  .seconds: {type: number, required: true}
  .price_known: {type: boolean, required: true}
Monitor:
  .id: {type: string, required: true, format: uuid}
  .created_at: {type: string, required: true, format: date-time}
  .agent_id: {type: string, required: true, format: uuid}
  .agent_name: {type: string, required: true}
  .project_id: {type: string, required: true, format: uuid}
  .environment: {type: string, required: true}
  .connection_id: {type: null string, required: true, format: uuid}
  .enabled: {type: boolean, required: true}
  .interval_minutes: {type: number, required: true}
  .max_traces: {type: integer, required: true}
  .catch_up_days: {type: number, required: true}
  .auto_resume: {type: boolean, required: true}
  .diagnose: {type: boolean, required: true}
  .scoring_usd: {type: number, required: true}
  .scoring_traces: {type: integer, required: true}
  .state: {type: string, required: true, enum: [active, paused, needs_attention, blocked, backing_off, removed]}
  .attention: {type: null string, required: true, enum: [credentials, evidence_budget, selector]}
  .problem: {type: null string, required: true}
  .blocking_task_id: {type: null string, required: true, format: uuid}
  .last_check_at: {type: null string, required: true, format: date-time}
  .next_check_at: {type: null string, required: true, format: date-time}
  .covered_until: {type: null string, required: true, format: date-time}
  .silent_since: {type: null string, required: true, format: date-time}
  .stale: {type: boolean, required: true}
  .coverage: {type: object, required: true, closed: true, shape: Coverage}
  .needed_max_traces: {type: integer null, required: true}
  .diagnosed_at: {type: null string, required: true, format: date-time}
  .diagnosis_task_id: {type: null string, required: true, format: uuid}
  .changes: {type: array, required: true}
  .changes.*: {type: object, closed: true, shape: Comparison}
MonitorChange:
  .max_traces: {type: integer, minimum: 1, maximum: 10000000}
  .catch_up_days: {type: number, minimum: 0.01, maximum: 7.0}
  .environment: {type: string, pattern: '^(?:\S(.{0,198}\S)?$)'}
  .connection_id: {type: null string, format: uuid}
  .interval_minutes: {type: number, minimum: 1.0, maximum: 10080.0}
  .auto_resume: {type: boolean}
  .diagnose: {type: boolean}
  .scoring_usd: {type: number, minimum: 0.0, maximum: 10000.0}
  .scoring_traces: {type: integer, minimum: 1, maximum: 10000}
  .brain: {type: null object, closed: true, shape: Brain}
MonitorPage:
  .items: {type: array, required: true}
  .items.*: {type: object, closed: true, shape: Monitor}
  .next_cursor: {type: null string, required: true}
Need:
  .kind: {type: string, required: true, enum: [question, interrupted, regression, proposal, monitor, channel, improvement, alert]}
  .subject_id: {type: string, required: true, format: uuid}
  .title: {type: string, required: true}
  .detail: {type: string, required: true}
  .since: {type: string, required: true, format: date-time}
  .task_kind: {type: null string}
  .agent_id: {type: null string, format: uuid}
  .agent_name: {type: null string}
  .project_id: {type: null string, format: uuid}
  .deployment: {type: null object, required: true, closed: true, shape: Deployment}
  .recommendation: {type: null object, required: true, closed: true, shape: Recommendation}
  .show: {type: string, required: true}
  .arguments: {type: object, required: true}
  .arguments.*: {}
  .actions: {type: array, required: true}
  .actions.*: {type: string}
Needs:
  .items: {type: array, required: true}
  .items.*: {type: object, closed: true, shape: Need}
  .more: {type: array, required: true}
  .more.*: {type: string}
NewAgent:
  .name: {type: string, required: true}
  .prompts: {type: array, maxItems: 100}
  .prompts.*: {type: string}
  .owned_paths: {type: array, maxItems: 1000}
  .owned_paths.*: {type: string}
  .model: {type: null string}
  .tools: {type: array, maxItems: 1000}
  .tools.*: {type: string}
  .memory_store: {type: null string}
  .selector: {type: null object, closed: true, shape: Selector}
NewChannel:
  .kind: {type: string, required: true}
  .name: {type: null string, pattern: '^(?:[\w.-]{1,100}$)'}
  .url: {type: string, maxLength: 4000}
  .key: {type: string, maxLength: 4000}
  .token: {type: string, maxLength: 4000}
  .chat_id: {type: string, maxLength: 4000}
NewConnection:
  .name: {type: string, minLength: 1, maxLength: 200}
  .url: {type: string, minLength: 1, maxLength: 2000}
  .source_project: {type: string, minLength: 1, maxLength: 200}
  .workspace: {type: null string, minLength: 1, maxLength: 200}
  .credentials: {type: object}
  .credentials.*: {type: string, maxLength: 8000}
  .overlap_minutes: {type: integer, minimum: 0, maximum: 10080}
  .provider: {type: string, required: true, minLength: 1, maxLength: 200}
NewDeployment:
  .release: {type: string, required: true, pattern: '^(?:\S(.{0,198}\S)?$)'}
  .environment: {type: string, required: true, pattern: '^(?:\S(.{0,198}\S)?$)'}
  .revision: {type: string, required: true, pattern: '^(?:\S(.{0,198}\S)?$)'}
  .deployed_at: {type: null string, format: date-time}
  .improvement_id: {type: null string, format: uuid}
  .kind: {type: null string, enum: [release, rollback]}
NewKey:
  .name: {type: string, required: true, minLength: 1, maxLength: 100}
  .scope: {type: string, required: true, enum: [admin, read, agent]}
  .project_id: {type: null string, format: uuid}
NewMeasurement:
  .metric: {type: string, required: true, enum: [latency_ms, cost_usd, model_cost_usd, tokens, quality, failure_rate, issue_recurrence, tool_error_rate]}
  .aggregation: {type: string, enum: [mean, p95]}
  .direction: {type: string, enum: [lower, higher]}
  .threshold: {type: number, minimum: 0.0}
  .current_hours: {type: number, minimum: 0.001, maximum: 8784.0}
  .reference_hours: {type: number, minimum: 0.001, maximum: 8784.0}
  .min_samples: {type: integer, minimum: 1, maximum: 1000000000}
  .min_coverage: {type: number, minimum: 0.0, maximum: 1.0}
  .population: {type: null object, closed: true, shape: Population}
  .score_key: {type: null string, minLength: 1, maxLength: 200}
  .rubric_id: {type: null string, format: uuid}
  .issue_id: {type: null string, format: uuid}
  .allow_brain_reviews: {type: boolean}
  .unset_is_ok: {type: boolean}
  .settle_minutes: {type: number, minimum: 0.0, maximum: 10080.0}
  .cohorts: {type: null object, closed: true, shape: Cohorts}
  .name: {type: null string, pattern: '^(?:\S(.{0,198}\S)?$)'}
  .accepted: {type: boolean, default: false}
NewMemoryEntry:
  .key: {type: string, required: true, minLength: 1, maxLength: 200}
  .text: {type: string, required: true}
NewMonitor:
  .max_traces: {type: integer, minimum: 1, maximum: 10000000}
  .catch_up_days: {type: number, minimum: 0.01, maximum: 7.0}
  .environment: {type: string, required: true, pattern: '^(?:\S(.{0,198}\S)?$)'}
  .connection_id: {type: null string, format: uuid}
  .interval_minutes: {type: number, minimum: 1.0, maximum: 10080.0}
  .auto_resume: {type: boolean}
  .diagnose: {type: boolean}
  .scoring_usd: {type: number, minimum: 0.0, maximum: 10000.0}
  .scoring_traces: {type: integer, minimum: 1, maximum: 10000}
  .brain: {type: null object, closed: true, shape: Brain}
  .enabled: {type: boolean, default: true}
NewProject:
  .path: {type: null string, minLength: 1, maxLength: 2000}
  .git_url: {type: null string, minLength: 1, maxLength: 2000}
  .git_ref: {type: null string, minLength: 1, maxLength: 250}
  .name: {type: null string, minLength: 1, maxLength: 200}
NewPrompt:
  .text: {type: string, required: true, pattern: '^(?:\s*\S)', maxLength: 200000}
NewReview:
  .note: {type: null string, maxLength: 10000}
  .trace_id: {type: string, required: true, minLength: 1, maxLength: 200}
  .recurs: {type: boolean, required: true}
  .digest: {type: null string}
NextPair:
  .pair: {type: null object, required: true, closed: true, shape: BlindPair}
NextStep:
  .code: {type: string, required: true}
  .text: {type: string, required: true}
  .page: {type: string, required: true}
  .route: {type: null string, required: true}
  .tool: {type: null string, required: true}
Note:
  .note: {type: null string, maxLength: 10000}
NotifyResult:
  .channel_id: {type: string, required: true, format: uuid}
  .delivered: {type: integer, required: true}
Observation:
  .id: {type: string, required: true, format: uuid}
  .created_at: {type: string, required: true, format: date-time}
  .monitor_id: {type: string, required: true, format: uuid}
  .task_id: {type: string, required: true, format: uuid}
  .since: {type: string, required: true, format: date-time}
  .until: {type: string, required: true, format: date-time}
  .summary: {type: object, required: true, closed: true, shape: TrafficSummary}
  .coverage: {type: object, required: true, closed: true, shape: Coverage}
  .acquisition_ids: {type: array, required: true}
  .acquisition_ids.*: {type: string}
  .comparisons: {type: array, required: true}
  .comparisons.*: {type: object, closed: true, shape: Comparison}
ObservationPage:
  .items: {type: array, required: true}
  .items.*: {type: object, closed: true, shape: Observation}
  .next_cursor: {type: null string, required: true}
ObserveResult:
  .monitor_id: {type: string, required: true, format: uuid}
  .observation_id: {type: null string, required: true, format: uuid}
  .partial_reason: {type: null string}
Occurrence:
  .id: {type: string, required: true, format: uuid}
  .created_at: {type: string, required: true, format: date-time}
  .trace_id: {type: string, required: true}
  .span_ids: {type: array, required: true}
  .span_ids.*: {type: string}
  .detail: {type: string, required: true}
  .occurred_at: {type: string, required: true, format: date-time}
  .environment: {type: null string, required: true}
  .release: {type: null string, required: true}
  .withdrawn: {type: boolean, required: true}
OccurrencePage:
  .items: {type: array, required: true}
  .items.*: {type: object, closed: true, shape: Occurrence}
  .next_cursor: {type: null string, required: true}
OfflineTest:
  .state: {type: string, required: true, enum: [running, tested, untested]}
  .summary: {type: string}
  .cases: {type: integer null}
  .baseline: {type: null number}
  .candidate: {type: null number}
  .guardrail: {type: null object, closed: true, shape: Guardrail}
  .evaluator_id: {type: null string}
  .notes: {type: array}
  .notes.*: {type: string}
OneScore:
  .trace_id: {type: string, required: true}
  .key: {type: string, required: true}
  .value: {type: number, required: true}
  .span_id: {type: null string}
  .source_id: {type: null string}
OpenPullRequest:
  .with_test: {type: boolean, default: false}
  .base: {type: null string, minLength: 1, maxLength: 200}
  .remote: {type: null string, minLength: 1, maxLength: 200}
  .provider: {type: null string, enum: [github, gitlab]}
  .api_url: {type: null string, minLength: 1, maxLength: 500}
  .token: {type: null string, pattern: '^(?:^[!-~]{1,500}$)'}
Outcome:
  .stored: {type: integer, required: true}
  .known: {type: integer, required: true}
  .rejected: {type: integer, required: true}
  .reasons: {type: array, required: true}
  .reasons.*: {type: object, closed: true, shape: Reason}
PairChoice:
  .number: {type: integer, required: true, minimum: 1, maximum: 1000000}
  .better: {type: string, required: true, enum: [left, right, tie]}
PairNumber:
  .number: {type: integer, required: true, minimum: 1, maximum: 1000000}
Part:
  .part: {type: string, required: true, enum: [issue, low_score, error, rare_kind, ordinary]}
  .cases: {type: integer, required: true}
  .baseline: {type: number, required: true}
  .candidate: {type: number, required: true}
  .gain: {type: object, required: true, closed: true, shape: Interval}
PartResult:
  .part: {type: string, required: true}
  .cases: {type: integer, required: true}
  .baseline: {type: number, required: true}
  .candidate: {type: number, required: true}
  .gain: {type: object, required: true, closed: true, shape: Interval}
PassRate:
  .k: {type: integer, required: true}
  .score: {type: null number, required: true}
  .baseline: {type: null number, required: true}
Period:
  .since: {type: string, required: true, format: date-time}
  .until: {type: string, required: true, format: date-time}
PlanPart:
  .title: {type: string, required: true}
  .text: {type: string, required: true}
PlanRemark:
  .topic: {type: string, required: true, enum: [code, prompts, model, cases, scorer, runner, secrets, consent]}
  .message: {type: string, required: true}
  .stops_go: {type: boolean, required: true}
PlannedTool:
  .name: {type: string, required: true}
  .may_write: {type: boolean, required: true}
  .is_held: {type: boolean, required: true}
Population:
  .name: {type: string, minLength: 1, maxLength: 500}
  .attributes: {type: object, maxLength: 20}
  .attributes.*: {type: string, minLength: 1, maxLength: 200}
  .statuses: {type: array, minItems: 1, maxItems: 3}
  .statuses.*: {type: string, enum: [ok, error, unset]}
PossibleTwin:
  .twin: {type: object, required: true, closed: true, shape: AgentName}
  .candidates: {type: array, required: true}
  .candidates.*: {type: object, closed: true, shape: AgentName}
  .shared_tools: {type: array, required: true}
  .shared_tools.*: {type: string}
PossibleTwinPage:
  .items: {type: array, required: true}
  .items.*: {type: object, closed: true, shape: PossibleTwin}
  .next_cursor: {type: null string, required: true}
Preview:
  .items: {type: array, required: true}
  .items.*: {type: object, closed: true, shape: Trace}
  .examined: {type: integer, required: true}
  .has_more: {type: boolean, required: true}
  .failure: {type: null string, required: true}
PreviewRequest:
  .since: {type: null string, format: date-time}
  .until: {type: null string, format: date-time}
  .selector: {type: null object, closed: true, shape: Selector}
  .max_traces: {type: integer, default: 20, minimum: 1, maximum: 100}
Progress:
  .stage: {type: string, required: true}
  .done: {type: integer null, required: true}
  .total: {type: integer null, required: true}
  .waiting_for: {type: null string, required: true}
Project:
  .id: {type: string, required: true, format: uuid}
  .created_at: {type: string, required: true, format: date-time}
  .name: {type: string, required: true}
  .path: {type: null string, required: true}
  .git_url: {type: null string, required: true}
  .git_ref: {type: null string, required: true}
  .revision: {type: null string, required: true}
ProjectPage:
  .items: {type: array, required: true}
  .items.*: {type: object, closed: true, shape: Project}
  .next_cursor: {type: null string, required: true}
ProjectSummary:
  .id: {type: string, required: true, format: uuid}
  .created_at: {type: string, required: true, format: date-time}
  .name: {type: string, required: true}
  .path: {type: null string, required: true}
  .git_url: {type: null string, required: true}
  .git_ref: {type: null string, required: true}
  .revision: {type: null string, required: true}
  .agents: {type: integer, required: true}
  .open_issues: {type: integer, required: true}
  .used_bytes: {type: integer, required: true}
  .budget_bytes: {type: integer, required: true}
  .connections: {type: array, required: true}
  .connections.*: {type: object, closed: true, shape: Connection}
ProjectSummaryPage:
  .items: {type: array, required: true}
  .items.*: {type: object, closed: true, shape: ProjectSummary}
  .next_cursor: {type: null string, required: true}
PromptDiff:
  .version: {type: integer, required: true}
  .against: {type: integer, required: true}
  .diff: {type: string, required: true}
PromptSlot:
  .path: {type: string, required: true}
  .line: {type: integer null, required: true}
  .slot: {type: string, required: true}
PromptVersion:
  .id: {type: string, required: true, format: uuid}
  .created_at: {type: string, required: true, format: date-time}
  .agent: {type: string, required: true}
  .agent_id: {type: string, required: true, format: uuid}
  .project_id: {type: string, required: true, format: uuid}
  .text: {type: string, required: true}
  .version: {type: integer, required: true}
  .revision: {type: string, required: true}
  .state: {type: string, required: true, enum: [draft, active, retired]}
  .author: {type: string, required: true}
  .activated_at: {type: null string, format: date-time}
  .activated_by: {type: null string}
  .replaced_version: {type: integer null}
PromptVersionPage:
  .items: {type: array, required: true}
  .items.*: {type: object, closed: true, shape: PromptVersion}
  .next_cursor: {type: null string, required: true}
Proposal:
  .id: {type: string, required: true, format: uuid}
  .created_at: {type: string, required: true, format: date-time}
  .agent: {type: string, required: true}
  .agent_id: {type: string, required: true, format: uuid}
  .cycle_id: {type: string, required: true, format: uuid}
  .state: {type: string, required: true, enum: [testing, pending, approved, rejected, stale]}
  .reason: {type: string, required: true}
  .base_version: {type: integer, required: true}
  .base_text: {type: string, required: true}
  .version: {type: integer, required: true}
  .revision: {type: string, required: true}
  .text: {type: string, required: true}
  .diff: {type: string, required: true}
  .is_external: {type: boolean}
  .brain: {type: string}
  .trace_ids: {type: array}
  .trace_ids.*: {type: string}
  .warnings: {type: array}
  .warnings.*: {type: string}
  .test: {type: object, closed: true, shape: OfflineTest}
  .test_task_id: {type: null string, format: uuid}
  .decided_by: {type: null string}
  .decided_at: {type: null string, format: date-time}
  .decision_reason: {type: null string}
  .deployment_id: {type: null string, format: uuid}
  .outcome: {type: null string, enum: [successful, inconclusive]}
  .follow_up: {type: null object, closed: true, shape: FollowUp}
ProposalPage:
  .items: {type: array, required: true}
  .items.*: {type: object, closed: true, shape: Proposal}
  .next_cursor: {type: null string, required: true}
ProposalTrialResult:
  .state: {type: string, required: true, enum: [running, tested, untested]}
  .summary: {type: string, default: Its test is running.}
  .cases: {type: integer null}
  .baseline: {type: null number}
  .candidate: {type: null number}
  .guardrail: {type: null object, shape: Guardrail}
  .evaluator_id: {type: null string, format: uuid}
  .notes: {type: array}
  .notes.*: {type: string}
  .proposal_id: {type: string, required: true, format: uuid}
Provider:
  .name: {type: string, required: true}
  .title: {type: string, required: true}
  .default_url: {type: string, required: true}
  .url_variables: {type: array, required: true}
  .url_variables.*: {type: string}
  .credentials: {type: array, required: true}
  .credentials.*: {type: object, closed: true, shape: Credential}
  .needs_project: {type: boolean, required: true}
  .takes_workspace: {type: boolean, required: true}
  .workspace_variables: {type: array, required: true}
  .workspace_variables.*: {type: string}
ProviderAccess:
  .url: {type: null string}
  .key: {type: null string}
ProviderPage:
  .items: {type: array, required: true}
  .items.*: {type: object, closed: true, shape: Provider}
  .next_cursor: {type: null string, required: true}
Pull:
  .auto_resume: {type: boolean, default: false}
  .since: {type: null string, format: date-time}
  .until: {type: null string, format: date-time}
  .max_traces: {type: integer, default: 100, minimum: 1, maximum: 10000000}
PullRequestPlan:
  .provider: {type: string, required: true}
  .api_url: {type: string, required: true}
  .repository: {type: string, required: true}
  .token_variables: {type: array, required: true}
  .token_variables.*: {type: string}
  .branch: {type: string, required: true}
  .base: {type: null string, required: true}
  .title: {type: string, required: true}
  .body: {type: string, required: true}
PullRequestResult:
  .improvement_id: {type: string, required: true, format: uuid}
  .url: {type: string, required: true}
  .branch: {type: string, required: true}
  .is_new: {type: boolean, required: true}
PullResult:
  .acquisition: {type: object, required: true, shape: AcquisitionReport}
Question:
  .key: {type: string, required: true}
  .text: {type: string, required: true}
  .choices: {type: object, required: true}
  .choices.*: {type: string}
Quoting:
  .allowed: {type: boolean, required: true}
Reason:
  .reason: {type: string, required: true}
  .count: {type: integer, required: true}
Recommendation:
  .action: {type: string, required: true, enum: [fix, go]}
  .agent_id: {type: null string, required: true, format: uuid}
  .title: {type: string, required: true}
  .reason: {type: string, required: true}
  .issue_ids: {type: array, required: true}
  .issue_ids.*: {type: string, format: uuid}
  .observation_id: {type: null string, format: uuid}
  .request: {type: null object, required: true, closed: true, shape: Request}
  .available: {type: boolean, required: true}
  .obstacle: {type: null string, required: true}
RecommendationPage:
  .items: {type: array, required: true}
  .items.*: {type: object, closed: true, shape: Recommendation}
  .next_cursor: {type: null string, required: true}
Refresh:
  .auto_resume: {type: boolean, default: false}
  .git_ref: {type: null string, minLength: 1, maxLength: 250}
RegressionCheck:
  .id: {type: string, required: true, format: uuid}
  .created_at: {type: string, required: true, format: date-time}
  .agent_id: {type: string, required: true, format: uuid}
  .task_id: {type: string, required: true, format: uuid}
  .issue_id: {type: null string, required: true, format: uuid}
  .trace_ids: {type: array, required: true}
  .trace_ids.*: {type: string}
  .title: {type: string, required: true}
  .base_revision: {type: string, required: true}
  .failure: {type: string, required: true}
  .runs: {type: integer, required: true}
  .improvement_id: {type: null string, required: true, format: uuid}
  .retired_at: {type: null string, required: true, format: date-time}
  .retired_by: {type: null string, required: true}
  .retired_reason: {type: null string, required: true}
  .command: {type: string, required: true}
  .files: {type: object, required: true}
  .files.*: {type: string}
Rejection:
  .reason: {type: null string, maxLength: 2000}
Remark:
  .part: {type: string}
  .agent: {type: null string}
  .message: {type: string}
Request:
  .method: {type: string, required: true}
  .path: {type: string, required: true}
  .body: {type: object, required: true}
  .body.*: {}
Resend:
  .alert_id: {type: null string, format: uuid}
Retirement:
  .reason: {type: null string, maxLength: 1000}
Review:
  .id: {type: string, required: true, format: uuid}
  .created_at: {type: string, required: true, format: date-time}
  .trace_id: {type: string, required: true}
  .recurs: {type: boolean, required: true}
  .reviewer: {type: string, required: true, enum: [person, rule, brain]}
  .author: {type: string, required: true}
  .note: {type: null string, required: true}
  .digest: {type: string, required: true}
  .void: {type: boolean, required: true}
ReviewPage:
  .items: {type: array, required: true}
  .items.*: {type: object, closed: true, shape: Review}
  .next_cursor: {type: null string, required: true}
ReviewResult:
  .outcome: {required: true, enum: [too_few, confirmed, unconfirmed, refuted]}
  .summary: {type: string, required: true}
  .pairs: {type: integer, required: true}
  .alike: {type: integer, required: true}
  .reviewed: {type: integer, required: true}
  .counted: {type: integer, required: true}
  .gain: {type: null object, required: true, closed: true, shape: Interval}
  .agreement: {type: null object, required: true, closed: true, shape: Interval}
  .rubric_id: {type: null string, required: true, format: uuid}
  .more_needed: {type: integer null, required: true}
ReviewRule:
  .span: {type: null object, required: true, closed: true, shape: SpanPattern}
  .threshold: {type: null number, required: true}
  .accepted_by: {type: string, required: true}
  .accepted_at: {type: string, required: true, format: date-time}
ReviewState:
  .id: {type: string, required: true, format: uuid}
  .verified: {type: boolean, required: true}
  .review: {type: object, required: true, closed: true, shape: ReviewResult}
RevisionComparison:
  .score: {type: null object, required: true, closed: true, shape: Interval}
  .change: {type: null object, required: true, closed: true, shape: Interval}
  .scored: {type: integer, required: true}
  .won: {type: integer, required: true}
  .lost: {type: integer, required: true}
  .p_value: {type: null number, required: true}
Rewards:
  .avg_reward: {type: null number}
  .n: {type: integer null}
Rollout:
  .id: {type: string, required: true, format: uuid}
  .created_at: {type: string, required: true, format: date-time}
  .task_id: {type: string, required: true, format: uuid}
  .case_id: {type: string, required: true, format: uuid}
  .split: {type: string, required: true, enum: [train, validation, holdout]}
  .revision: {type: string, required: true}
  .attempt: {type: integer null, required: true}
  .is_baseline: {type: boolean, required: true}
  .input: {required: true}
  .expected: {required: true}
  .ending: {type: string, required: true, enum: [answered, retryable, error, exited, killed, timed_out, flooded, endless]}
  .output: {required: true}
  .error: {type: null string, required: true}
  .score: {type: null number, required: true}
  .feedback: {type: null string, required: true}
  .tool_calls: {type: array, required: true}
  .tool_calls.*: {type: object, closed: true, shape: ToolUse}
  .expected_tools: {type: array null, required: true}
  .expected_tools.*: {type: object}
  .expected_tools.*.*: {}
  .tags: {type: array null, required: true}
  .tags.*: {type: string}
  .turns: {type: array, required: true}
  .turns.*: {type: object, closed: true, shape: Turn}
  .failed_step: {type: integer null, required: true}
  .failed_tool: {type: null string, required: true}
  .requests: {type: integer, required: true}
  .latency_ms: {type: null number, required: true}
  .cost_usd: {type: null number, required: true}
  .tokens: {type: integer null, required: true}
RolloutMessage:
  .role: {type: string, required: true, enum: [system, user, assistant, tool]}
  .text: {type: string, required: true}
RolloutPage:
  .items: {type: array, required: true}
  .items.*: {type: object, closed: true, shape: Rollout}
  .next_cursor: {type: null string, required: true}
RolloutReview:
  .is_good: {type: boolean, required: true}
  .note: {type: null string, maxLength: 1000}
RolloutStep:
  .model: {type: null string, required: true}
  .url: {type: string, required: true}
  .messages: {type: array, required: true}
  .messages.*: {type: object, closed: true, shape: RolloutMessage}
  .tools: {type: array, required: true}
  .tools.*: {type: string}
  .reply: {type: string, required: true}
  .reasoning: {type: string, required: true}
  .tool_calls: {type: array, required: true}
  .tool_calls.*: {type: object, closed: true, shape: ToolUse}
  .is_cut_off: {type: boolean, required: true}
  .error: {type: null string, required: true}
  .seconds: {type: number, required: true}
  .tokens: {type: integer null, required: true}
  .cost_usd: {type: null number, required: true}
Rubric:
  .id: {type: string, required: true, format: uuid}
  .created_at: {type: string, required: true, format: date-time}
  .agent_id: {type: string, required: true, format: uuid}
  .version: {type: integer, required: true}
  .text: {type: string, required: true}
  .criteria: {type: array, required: true}
  .criteria.*: {type: string}
  .judge: {type: null string, required: true}
  .origin: {type: string, required: true, enum: [drafted, edited, given]}
  .author: {type: null string, required: true}
  .check: {type: object, required: true, closed: true, shape: JudgeCheck}
RubricEdit:
  .criteria: {type: array, required: true, minItems: 1, maxItems: 10}
  .criteria.*: {type: string, pattern: '^(?:\s*\S)', maxLength: 1000}
RubricPage:
  .items: {type: array, required: true}
  .items.*: {type: object, closed: true, shape: Rubric}
  .next_cursor: {type: null string, required: true}
Schedule:
  .id: {type: string, required: true, format: uuid}
  .created_at: {type: string, required: true, format: date-time}
  .name: {type: string, required: true}
  .kind: {type: string, required: true}
  .every_seconds: {type: number, required: true}
  .next_run_at: {type: string, required: true, format: date-time}
  .last_task_id: {type: null string, required: true, format: uuid}
SchedulePage:
  .items: {type: array, required: true}
  .items.*: {type: object, closed: true, shape: Schedule}
  .next_cursor: {type: null string, required: true}
Score:
  .trace_id: {type: string, required: true}
  .key: {type: string, required: true}
  .value: {required: true}
  .span_id: {type: null string}
  .source_id: {type: null string}
ScoreProductionResult:
  .monitor_id: {type: string, required: true, format: uuid}
  .traces: {type: integer, required: true}
  .note: {type: null string, required: true}
Scores:
  .scores: {type: array, required: true, maxItems: 10000}
  .scores.*: {type: object, closed: true, shape: Score}
Secret:
  .name: {type: string, required: true}
  .is_stored: {type: boolean, required: true}
  .is_optional: {type: boolean, required: true}
  .agents: {type: array, required: true}
  .agents.*: {type: string}
  .grants: {type: array, required: true}
  .grants.*: {type: object, closed: true, shape: Grant}
SecretPage:
  .items: {type: array, required: true}
  .items.*: {type: object, closed: true, shape: Secret}
  .next_cursor: {type: null string, required: true}
SecretValues:
  .values: {type: object, required: true}
  .values.*: {type: string, maxLength: 100000}
Selected:
  .at: {type: string, required: true, format: date-time}
  .by: {type: null string, required: true}
Selector:
  .service: {type: string, minLength: 1, maxLength: 500}
  .name: {type: string, minLength: 1, maxLength: 500}
  .agent: {type: string, minLength: 1, maxLength: 500}
  .attributes: {type: object, maxLength: 20}
  .attributes.*: {type: string, minLength: 1, maxLength: 200}
  .environment_attribute: {type: string, minLength: 1, maxLength: 500}
  .release_attribute: {type: string, minLength: 1, maxLength: 500}
  .revision_attribute: {type: string, minLength: 1, maxLength: 500}
  .also: {type: array, maxItems: 50}
  .also.*: {type: object, closed: true, shape: SelectorConditions}
SelectorConditions:
  .service: {type: string, minLength: 1, maxLength: 500}
  .name: {type: string, minLength: 1, maxLength: 500}
  .agent: {type: string, minLength: 1, maxLength: 500}
  .attributes: {type: object, maxLength: 20}
  .attributes.*: {type: string, minLength: 1, maxLength: 200}
SelectorPreview:
  .matched: {type: integer, required: true}
  .total: {type: integer, required: true}
  .environments: {type: array, required: true}
  .environments.*: {type: object, closed: true, shape: ValueCount}
  .releases: {type: array, required: true}
  .releases.*: {type: object, closed: true, shape: ValueCount}
  .revisions: {type: array, required: true}
  .revisions.*: {type: object, closed: true, shape: ValueCount}
  .newest: {type: array, required: true}
  .newest.*: {type: object, closed: true, shape: Trace}
Sensitivity:
  .hours: {type: integer, required: true}
  .change: {type: null number, required: true}
Series:
  .id: {type: string, required: true, format: uuid}
  .created_at: {type: string, required: true, format: date-time}
  .monitor_id: {type: string, required: true, format: uuid}
  .measurement_id: {type: string, required: true, format: uuid}
  .name: {type: string, required: true}
  .title: {type: string, required: true}
  .version: {type: integer, required: true}
  .deployment_id: {type: null string, required: true, format: uuid}
  .environment: {type: string, required: true}
  .selector: {type: object, required: true}
  .selector.*: {}
  .closed_at: {type: null string, required: true, format: date-time}
  .closed_reason: {type: null string, required: true}
  .window: {type: object, required: true, closed: true, shape: Period}
  .latest: {type: null object, required: true, closed: true, shape: Comparison}
  .last_change: {type: null object, required: true, closed: true, shape: Comparison}
SeriesPage:
  .items: {type: array, required: true}
  .items.*: {type: object, closed: true, shape: Series}
  .next_cursor: {type: null string, required: true}
SetModel:
  .provider: {type: string, required: true, enum: [openai, anthropic, gemini, azure, bedrock, mistral, deepseek, openrouter, ollama, vllm, local]}
  .name: {type: null string, pattern: '^(?:\S[^\n\r]{0,499}$)'}
  .url: {type: null string, maxLength: 2000}
  .api_key: {type: null string, pattern: '^(?:[!-~]{1,8000}$)'}
  .input_price: {type: null number, minimum: 0.0, maximum: 1000000.0}
  .output_price: {type: null number, minimum: 0.0, maximum: 1000000.0}
  .test: {type: boolean, default: true}
Setup:
  .is_done: {type: boolean, required: true}
  .project: {type: null object, required: true, closed: true, shape: Project}
  .detection: {type: null object, required: true, closed: true, shape: Task}
  .agents: {type: array, required: true}
  .agents.*: {type: object, closed: true, shape: Agent}
  .model: {type: object, required: true, closed: true, shape: ModelChoice}
ShownMessage:
  .role: {type: string, required: true, enum: [user, assistant, tool]}
  .text: {type: null string, required: true}
  .tool: {type: null string, required: true}
  .arguments: {required: true}
  .is_error: {type: boolean, required: true}
Side:
  .score: {type: null number, required: true}
  .quality: {type: null number, required: true}
  .reliability: {type: null number, required: true}
  .latency_ms: {type: null number, required: true}
  .cost_usd: {type: null number, required: true}
  .name: {type: string, required: true}
  .improvement_id: {type: null string, required: true, format: uuid}
  .verified: {type: boolean null, required: true}
  .won: {type: integer null, required: true}
  .lost: {type: integer null, required: true}
  .dominated_by: {type: array, required: true}
  .dominated_by.*: {type: string}
SignInLink:
  .path: {type: string, required: true}
  .valid_seconds: {type: integer, required: true}
SkippedFile:
  .path: {type: string, required: true}
  .reason: {type: string, required: true}
SlotText:
  .path: {type: string, required: true}
  .line: {type: integer null, required: true}
  .slot: {type: string, required: true}
  .name: {type: string, required: true}
  .kind: {type: string, required: true, enum: [instruction, tool description, parameter description, task]}
  .agent: {type: null string, required: true}
  .tool: {type: null string, required: true}
  .parameter: {type: null string, required: true}
  .text: {type: null string, required: true}
SlotTextPage:
  .items: {type: array, required: true}
  .items.*: {type: object, closed: true, shape: SlotText}
  .next_cursor: {type: null string, required: true}
Span:
  .span_id: {type: string, required: true}
  .parent_id: {type: null string, required: true}
  .name: {type: null string, required: true}
  .kind: {type: null string, required: true}
  .is_scorer: {type: boolean, required: true}
  .started_at: {type: null string, required: true, format: date-time}
  .latency_ms: {type: null number, required: true}
  .running: {type: boolean, required: true}
  .status: {type: string, required: true, enum: [ok, error, unset]}
  .error: {type: null string, required: true}
  .agent: {type: null string, required: true}
  .model: {type: null string, required: true}
  .tool: {type: null string, required: true}
  .input: {type: null string, required: true}
  .output: {type: null string, required: true}
  .finish_reason: {type: null string, required: true}
  .input_tokens: {type: integer null, required: true}
  .output_tokens: {type: integer null, required: true}
  .tokens: {type: integer null, required: true}
  .cost_usd: {type: null number, required: true}
  .scores: {type: object, required: true}
  .scores.*: {type: number}
  .metadata: {type: object, required: true}
  .metadata.*: {}
  .attributes: {type: object, required: true}
  .attributes.*: {}
  .resource: {type: object, required: true}
  .resource.*: {}
  .events: {type: array, required: true}
  .events.*: {type: object}
  .events.*.*: {}
  .truncated: {type: boolean, required: true}
SpanPattern:
  .name: {type: null string, minLength: 1, maxLength: 200}
  .status: {type: null string, enum: [ok, error, unset]}
  .contains: {type: null string, minLength: 1, maxLength: 200}
Spent:
  .calls: {type: integer, required: true}
  .brain_calls: {type: integer, required: true}
  .judge_calls: {type: integer, required: true}
  .seconds: {type: number, required: true}
  .cost_usd: {type: null number, required: true}
  .tokens: {type: integer null, required: true}
  .by_kind: {type: null object, required: true}
  .by_kind.*: {type: object, closed: true, shape: KindSpent}
Start:
  .auto_resume: {type: boolean, default: false}
StartCycle:
  .brain: {type: null object, closed: true, shape: Brain}
Step:
  .span: {type: object, required: true, closed: true, shape: Span}
  .depth: {type: integer, required: true}
  .is_orphan: {type: boolean, required: true}
  .offset_ms: {type: null number, required: true}
StepTaken:
  .step: {type: integer null, required: true}
  .text: {type: string, required: true}
Subject:
  .agent_name: {type: null string, required: true}
  .project_name: {type: null string, required: true}
  .goal: {type: null string, required: true}
  .agent_id: {type: null string, required: true, format: uuid}
  .project_id: {type: null string, required: true, format: uuid}
  .issue_id: {type: null string, required: true, format: uuid}
  .monitor_id: {type: null string, required: true, format: uuid}
  .connection_id: {type: null string, required: true, format: uuid}
  .proposal_id: {type: null string, required: true, format: uuid}
  .channel_id: {type: null string, required: true, format: uuid}
Suggestion:
  .definition: {type: object, required: true, closed: true, shape: Definition}
  .basis: {type: string, required: true}
SuggestionPage:
  .items: {type: array, required: true}
  .items.*: {type: object, closed: true, shape: Suggestion}
  .next_cursor: {type: null string, required: true}
System:
  .nodes: {type: array, required: true}
  .nodes.*: {type: object, closed: true, shape: SystemNode}
  .links: {type: array, required: true}
  .links.*: {type: object, closed: true, shape: SystemLink}
SystemLink:
  .source: {type: string, required: true}
  .target: {type: string, required: true}
  .kind: {type: string, required: true, enum: [handoff, tool, guardrail, runs, next]}
SystemNode:
  .name: {type: string, required: true}
  .kind: {type: string, required: true, enum: [agent, team, step, guardrail]}
  .agent_id: {type: null string, required: true, format: uuid}
SystemSlot:
  .path: {type: string, required: true}
  .line: {type: integer null, required: true}
  .slot: {type: string, required: true}
  .name: {type: string, required: true}
  .kind: {type: string, required: true, enum: [instruction, tool description, parameter description, task]}
  .agent: {type: null string, required: true}
  .tool: {type: null string, required: true}
  .parameter: {type: null string, required: true}
TagResult:
  .tag: {type: string, required: true}
  .cases: {type: integer, required: true}
  .score: {type: object, required: true, closed: true, shape: Interval}
  .baseline: {type: null object, required: true, closed: true, shape: Interval}
Task:
  .id: {type: string, required: true, format: uuid}
  .created_at: {type: string, required: true, format: date-time}
  .kind: {type: string, required: true}
  .state: {type: string, required: true, enum: [queued, running, needs_input, paused, interrupted, succeeded, failed, cancelled]}
  .progress: {type: null object, required: true, closed: true, shape: Progress}
  .spent: {type: object, required: true, closed: true, shape: Spent}
  .limits: {type: object, required: true, closed: true, shape: TaskLimits}
  .auto_resume: {type: boolean, required: true}
  .actions: {type: array, required: true}
  .actions.*: {type: string}
  .question: {type: null object, required: true, closed: true, shape: Question}
  .result: {type: null object, required: true}
  .result.*: {}
  .error: {type: null string, required: true}
  .partial_reason: {type: null string, required: true}
  .next_steps: {type: array, required: true}
  .next_steps.*: {type: object, closed: true, shape: NextStep}
  .finished_at: {type: null string, required: true, format: date-time}
TaskLimits:
  .max_calls: {type: integer null, required: true}
  .max_seconds: {type: null number, required: true}
  .max_cost_usd: {type: null number, required: true}
ToolUse:
  .name: {type: string, required: true}
  .arguments: {required: true}
  .result: {type: null string, required: true}
  .is_error: {type: boolean, required: true}
  .held: {type: null string, required: true, enum: [case, recording, simulated, unrecorded]}
Trace:
  .trace_id: {type: string, required: true}
  .name: {type: null string, required: true}
  .started_at: {type: null string, required: true, format: date-time}
  .span_count: {type: integer, required: true}
  .complete: {type: boolean, required: true}
  .running: {type: boolean, required: true}
  .root_span_id: {type: null string, required: true}
  .status: {type: null string, required: true, enum: [ok, error, unset]}
  .failed: {type: boolean, required: true}
  .latency_ms: {type: null number, required: true}
  .cost_usd: {type: null number, required: true}
  .cost_basis: {type: null string, required: true, enum: [root, provider_total]}
  .model_cost_usd: {type: null number, required: true}
  .tokens: {type: integer null, required: true}
  .error_spans: {type: integer, required: true}
  .tool_calls: {type: integer, required: true}
  .tool_errors: {type: integer, required: true}
  .service: {type: null string, required: true}
  .agents: {type: array, required: true}
  .agents.*: {type: string}
  .session_id: {type: null string, required: true}
  .environment: {type: null string, required: true}
  .release: {type: null string, required: true}
  .revision: {type: null string, required: true}
  .scores: {type: object, required: true}
  .scores.*: {type: number}
  .digest: {type: string, required: true}
TraceConversation:
  .items: {type: array, required: true}
  .items.*: {type: object, closed: true, shape: TracedMessage}
  .next_cursor: {type: null string, required: true}
  .note: {type: null string, required: true}
TraceDraw:
  .agent_id: {type: string, required: true, format: uuid}
  .focus: {type: string, required: true, enum: [issue, low_score, error, rare_kind, ordinary]}
  .issue_id: {type: null string, required: true, format: uuid}
  .score_key: {type: null string, required: true}
  .below: {type: null number, required: true}
TraceFile:
  .file: {type: string, required: true, format: binary}
  .date_order: {type: string, enum: [day_first, month_first]}
  .decimal_mark: {type: string, enum: [point, comma]}
  .latency_unit: {type: string, enum: [s, ms, us, ns]}
  .time_zone: {type: string}
TraceImport:
  .stored: {type: integer, required: true}
  .known: {type: integer, required: true}
  .rejected: {type: integer, required: true}
  .reasons: {type: array, required: true}
  .reasons.*: {type: object, closed: true, shape: ImportReason}
  .format: {type: string, required: true}
  .traces: {type: integer, required: true}
  .scores: {type: object, required: true, closed: true, shape: ImportCounts}
  .logs: {type: object, required: true, closed: true, shape: ImportCounts}
  .notes: {type: array, required: true}
  .notes.*: {type: string}
TracePage:
  .items: {type: array, required: true}
  .items.*: {type: object, closed: true, shape: Trace}
  .next_cursor: {type: null string, required: true}
TraceSteps:
  .trace: {type: object, required: true, closed: true, shape: Trace}
  .agent_ids: {type: array, required: true}
  .agent_ids.*: {type: string, format: uuid}
  .issues: {type: array, required: true}
  .issues.*: {type: object, closed: true, shape: CitingIssue}
  .items: {type: array, required: true}
  .items.*: {type: object, closed: true, shape: Step}
  .skipped: {type: integer, required: true}
  .total: {type: integer, required: true}
  .next_cursor: {type: null string, required: true}
TracedCall:
  .name: {type: string, required: true}
  .arguments: {required: true}
  .result: {type: null string, required: true}
  .is_error: {type: boolean, required: true}
  .is_handoff: {type: boolean, required: true}
  .handed_to: {type: null string, required: true}
  .agent: {type: null string, required: true}
  .span_id: {type: string, required: true}
TracedMessage:
  .role: {type: string, required: true}
  .text: {type: string, required: true}
  .agent: {type: null string, required: true}
  .span_id: {type: string, required: true}
  .is_inner: {type: boolean, required: true}
  .calls: {type: array, required: true}
  .calls.*: {type: object, closed: true, shape: TracedCall}
TradeOffSide:
  .name: {type: string, required: true}
  .score: {type: null number, required: true}
  .quality: {type: null number, required: true}
  .reliability: {type: null number, required: true}
  .latency_ms: {type: null number, required: true}
  .cost_usd: {type: null number, required: true}
  .dominated_by: {type: array, required: true}
  .dominated_by.*: {type: string}
  .improvement_id: {type: null string, format: uuid}
  .verified: {type: boolean null}
  .won: {type: integer null}
  .lost: {type: integer null}
TrafficSummary:
  .traces: {type: integer, required: true}
  .metrics: {type: object, required: true}
  .metrics.*: {type: object, closed: true, shape: Figure}
TriedMeasurement:
  .metric: {type: string, required: true, enum: [latency_ms, cost_usd, model_cost_usd, tokens, quality, failure_rate, issue_recurrence, tool_error_rate]}
  .aggregation: {type: string, enum: [mean, p95]}
  .direction: {type: string, enum: [lower, higher]}
  .threshold: {type: number, minimum: 0.0}
  .current_hours: {type: number, minimum: 0.001, maximum: 8784.0}
  .reference_hours: {type: number, minimum: 0.001, maximum: 8784.0}
  .min_samples: {type: integer, minimum: 1, maximum: 1000000000}
  .min_coverage: {type: number, minimum: 0.0, maximum: 1.0}
  .population: {type: null object, closed: true, shape: Population}
  .score_key: {type: null string, minLength: 1, maxLength: 200}
  .rubric_id: {type: null string, format: uuid}
  .issue_id: {type: null string, format: uuid}
  .allow_brain_reviews: {type: boolean}
  .unset_is_ok: {type: boolean}
  .settle_minutes: {type: number, minimum: 0.0, maximum: 10080.0}
  .cohorts: {type: null object, closed: true, shape: Cohorts}
  .id: {type: string, required: true, format: uuid}
  .created_at: {type: string, required: true, format: date-time}
  .monitor_id: {type: string, required: true, format: uuid}
  .name: {type: string, required: true}
  .title: {type: string, required: true}
  .version: {type: integer, required: true}
  .accepted: {type: boolean, required: true}
  .active: {type: boolean, required: true}
  .accepted_at: {type: null string, required: true, format: date-time}
  .accepted_by: {type: null string, required: true}
  .retired_at: {type: null string, required: true, format: date-time}
  .trial: {type: object, required: true, closed: true, shape: MeasurementTrial}
Turn:
  .user: {required: true}
  .reply: {required: true}
  .tool_calls: {type: array, required: true}
  .tool_calls.*: {type: object, closed: true, shape: ToolUse}
  .first_step: {type: integer, required: true}
  .latency_ms: {type: null number, required: true}
ValueCount:
  .value: {type: null string, required: true}
  .traces: {type: integer, required: true}
VerifyAgain:
  .auto_resume: {type: boolean, default: false}
  .limits: {type: object, closed: true, shape: Limits}
  .brain: {type: null object, closed: true, shape: Brain}
VersionDecision:
  .kind: {type: string, required: true, enum: [activated, approved, rejected, stale, replaced, rolled_back, restored]}
  .by: {type: null string, required: true}
  .at: {type: string, required: true, format: date-time}
  .other_version: {type: integer null, required: true}
  .reason: {type: null string, required: true}
VersionHistory:
  .id: {type: string, required: true, format: uuid}
  .created_at: {type: string, required: true, format: date-time}
  .agent: {type: string, required: true}
  .agent_id: {type: string, required: true, format: uuid}
  .project_id: {type: string, required: true, format: uuid}
  .text: {type: string, required: true}
  .version: {type: integer, required: true}
  .revision: {type: string, required: true}
  .state: {type: string, required: true, enum: [draft, active, retired]}
  .author: {type: string, required: true}
  .activated_at: {type: null string, format: date-time}
  .activated_by: {type: null string}
  .replaced_version: {type: integer null}
  .decisions: {type: array, required: true}
  .decisions.*: {type: object, closed: true, shape: VersionDecision}
  .proposal_id: {type: null string, required: true, format: uuid}
  .proposal_state: {type: null string, required: true}
VersionHistoryPage:
  .items: {type: array, required: true}
  .items.*: {type: object, closed: true, shape: VersionHistory}
  .next_cursor: {type: null string, required: true}
WholeRollout:
  .id: {type: string, required: true, format: uuid}
  .created_at: {type: string, required: true, format: date-time}
  .task_id: {type: string, required: true, format: uuid}
  .case_id: {type: string, required: true, format: uuid}
  .split: {type: string, required: true, enum: [train, validation, holdout]}
  .revision: {type: string, required: true}
  .attempt: {type: integer null, required: true}
  .is_baseline: {type: boolean, required: true}
  .input: {required: true}
  .expected: {required: true}
  .ending: {type: string, required: true, enum: [answered, retryable, error, exited, killed, timed_out, flooded, endless]}
  .output: {required: true}
  .error: {type: null string, required: true}
  .score: {type: null number, required: true}
  .feedback: {type: null string, required: true}
  .tool_calls: {type: array, required: true}
  .tool_calls.*: {type: object, closed: true, shape: ToolUse}
  .expected_tools: {type: array null, required: true}
  .expected_tools.*: {type: object}
  .expected_tools.*.*: {}
  .tags: {type: array null, required: true}
  .tags.*: {type: string}
  .turns: {type: array, required: true}
  .turns.*: {type: object, closed: true, shape: Turn}
  .failed_step: {type: integer null, required: true}
  .failed_tool: {type: null string, required: true}
  .requests: {type: integer, required: true}
  .latency_ms: {type: null number, required: true}
  .cost_usd: {type: null number, required: true}
  .tokens: {type: integer null, required: true}
  .steps: {type: array, required: true}
  .steps.*: {type: object, closed: true, shape: RolloutStep}
  .log: {type: string, required: true}
  .baseline_rollout_id: {type: null string, required: true, format: uuid}
WholeTrace:
  .trace_id: {type: string, required: true}
  .name: {type: null string, required: true}
  .started_at: {type: null string, required: true, format: date-time}
  .span_count: {type: integer, required: true}
  .complete: {type: boolean, required: true}
  .running: {type: boolean, required: true}
  .root_span_id: {type: null string, required: true}
  .status: {type: null string, required: true, enum: [ok, error, unset]}
  .failed: {type: boolean, required: true}
  .latency_ms: {type: null number, required: true}
  .cost_usd: {type: null number, required: true}
  .cost_basis: {type: null string, required: true, enum: [root, provider_total]}
  .model_cost_usd: {type: null number, required: true}
  .tokens: {type: integer null, required: true}
  .error_spans: {type: integer, required: true}
  .tool_calls: {type: integer, required: true}
  .tool_errors: {type: integer, required: true}
  .service: {type: null string, required: true}
  .agents: {type: array, required: true}
  .agents.*: {type: string}
  .session_id: {type: null string, required: true}
  .environment: {type: null string, required: true}
  .release: {type: null string, required: true}
  .revision: {type: null string, required: true}
  .scores: {type: object, required: true}
  .scores.*: {type: number}
  .digest: {type: string, required: true}
  .spans: {type: array, required: true}
  .spans.*: {type: object, closed: true, shape: Span}
  .next_cursor: {type: null string, required: true}
WorstCase:
  .case_id: {type: string, required: true, format: uuid}
  .input: {type: null string, required: true}
  .expected: {type: null string, required: true}
  .output: {type: null string, required: true}
  .error: {type: null string, required: true}
  .score: {type: null number, required: true}
  .feedback: {type: null string}
  .rollout_id: {type: null string, format: uuid}
