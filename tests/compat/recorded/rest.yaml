# Written by `python -m tests.compat.snapshots`.
GET /api/acquisitions/{acquisition_id}:
  name: {is: get_acquisition}
  in key: {enum: [admin, read]}
  in path acquisition_id: {type: string, required: true, format: uuid}
  out 200 json: {type: object, closed: true, shape: Acquisition}
  out default json: {type: object, closed: true, shape: Error}
GET /api/addresses:
  name: {is: get_addresses}
  in key: {enum: [admin, read]}
  out 200 json: {type: object, closed: true, shape: Addresses}
  out default json: {type: object, closed: true, shape: Error}
GET /api/agents/{agent_id}:
  name: {is: get_agent}
  in key: {enum: [admin, read]}
  in path agent_id: {type: string, required: true, format: uuid}
  out 200 json: {type: object, closed: true, shape: Agent}
  out default json: {type: object, closed: true, shape: Error}
GET /api/agents/{agent_id}/activity:
  name: {is: list_activity}
  in key: {enum: [admin, read]}
  in path agent_id: {type: string, required: true, format: uuid}
  in query limit: {type: integer, default: 20, minimum: 1, maximum: 1000}
  in query cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  in query kind: {type: null string}
  out 200 json: {type: object, closed: true, shape: ActivityPage}
  out default json: {type: object, closed: true, shape: Error}
GET /api/agents/{agent_id}/checks:
  name: {is: list_checks}
  in key: {enum: [admin, read]}
  in path agent_id: {type: string, required: true, format: uuid}
  in query limit: {type: integer, default: 100, minimum: 1, maximum: 1000}
  in query cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  in query retired: {type: boolean null}
  out 200 json: {type: object, closed: true, shape: CheckSummaryPage}
  out default json: {type: object, closed: true, shape: Error}
GET /api/agents/{agent_id}/deployments:
  name: {is: list_deployments}
  in key: {enum: [admin, read]}
  in path agent_id: {type: string, required: true, format: uuid}
  in query limit: {type: integer, default: 100, minimum: 1, maximum: 1000}
  in query cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  in query environment: {type: string}
  out 200 json: {type: object, closed: true, shape: DeploymentPage}
  out default json: {type: object, closed: true, shape: Error}
GET /api/agents/{agent_id}/improvements:
  name: {is: list_improvements}
  in key: {enum: [admin, read]}
  in path agent_id: {type: string, required: true, format: uuid}
  in query limit: {type: integer, default: 100, minimum: 1, maximum: 1000}
  in query cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  out 200 json: {type: object, closed: true, shape: ImprovementPage}
  out default json: {type: object, closed: true, shape: Error}
GET /api/agents/{agent_id}/memory:
  name: {is: recall_memory}
  in key: {enum: [admin, read, agent]}
  in path agent_id: {type: string, required: true, format: uuid}
  in query limit: {type: integer, default: 100, minimum: 1, maximum: 1000}
  in query cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  in query q: {type: null string, maxLength: 4000}
  in query key: {type: null string, minLength: 1, maxLength: 200}
  out 200 json: {type: object, closed: true, shape: MemoryEntryPage}
  out default json: {type: object, closed: true, shape: Error}
GET /api/agents/{agent_id}/monitors:
  name: {is: list_agent_monitors}
  in key: {enum: [admin, read]}
  in path agent_id: {type: string, required: true, format: uuid}
  in query limit: {type: integer, default: 100, minimum: 1, maximum: 1000}
  in query cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  out 200 json: {type: object, closed: true, shape: MonitorPage}
  out default json: {type: object, closed: true, shape: Error}
GET /api/agents/{agent_id}/plan:
  name: {is: preview_go}
  in key: {enum: [admin, read]}
  in path agent_id: {type: string, required: true, format: uuid}
  in query goal: {type: string, enum: [quality, reliability, latency, cost, custom], default: quality}
  out 200 json: {type: object, closed: true, shape: GoPreview}
  out default json: {type: object, closed: true, shape: Error}
GET /api/agents/{agent_id}/prompt:
  name: {is: get_agent_prompt}
  in key: {enum: [admin, read]}
  in path agent_id: {type: string, required: true, format: uuid}
  out 200 json: {type: object, closed: true, shape: PromptVersion}
  out default json: {type: object, closed: true, shape: Error}
GET /api/agents/{agent_id}/rubrics:
  name: {is: list_rubrics}
  in key: {enum: [admin, read]}
  in path agent_id: {type: string, required: true, format: uuid}
  in query limit: {type: integer, default: 100, minimum: 1, maximum: 1000}
  in query cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  out 200 json: {type: object, closed: true, shape: RubricPage}
  out default json: {type: object, closed: true, shape: Error}
GET /api/agents/{agent_id}/slots:
  name: {is: list_slots}
  in key: {enum: [admin, read]}
  in path agent_id: {type: string, required: true, format: uuid}
  in query limit: {type: integer, default: 100, minimum: 1, maximum: 1000}
  in query cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  out 200 json: {type: object, closed: true, shape: SlotTextPage}
  out default json: {type: object, closed: true, shape: Error}
GET /api/alerts:
  name: {is: list_alerts}
  in key: {enum: [admin, read]}
  in query limit: {type: integer, default: 100, minimum: 1, maximum: 1000}
  in query cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  in query project_id: {type: string, format: uuid}
  in query agent_id: {type: string, format: uuid}
  in query kind: {type: string}
  in query acknowledged: {type: boolean null}
  out 200 json: {type: object, closed: true, shape: AlertPage}
  out default json: {type: object, closed: true, shape: Error}
GET /api/alerts/{alert_id}:
  name: {is: get_alert}
  in key: {enum: [admin, read]}
  in path alert_id: {type: string, required: true, format: uuid}
  out 200 json: {type: object, closed: true, shape: Alert}
  out default json: {type: object, closed: true, shape: Error}
GET /api/attempts/{attempt_id}:
  name: {is: get_attempt}
  in key: {enum: [admin, read]}
  in path attempt_id: {type: string, required: true, format: uuid}
  out 200 json: {type: object, closed: true, shape: Attempt}
  out default json: {type: object, closed: true, shape: Error}
GET /api/audit:
  name: {is: list_audit_entries}
  in key: {enum: [admin]}
  in query limit: {type: integer, default: 100, minimum: 1, maximum: 1000}
  in query cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  out 200 json: {type: object, closed: true, shape: AuditEntryPage}
  out default json: {type: object, closed: true, shape: Error}
GET /api/checks/{check_id}:
  name: {is: get_check}
  in key: {enum: [admin, read]}
  in path check_id: {type: string, required: true, format: uuid}
  out 200 json: {type: object, closed: true, shape: RegressionCheck}
  out default json: {type: object, closed: true, shape: Error}
GET /api/comparisons/{comparison_id}/traces:
  name: {is: list_compared_traces}
  in key: {enum: [admin, read]}
  in path comparison_id: {type: string, required: true, format: uuid}
  in query limit: {type: integer, default: 100, minimum: 1, maximum: 1000}
  in query cursor: {type: null string, pattern: '^(?:[0-9]{1,16}-[0-9]{1,18}$)'}
  in query q: {type: string, maxLength: 500}
  in query reach: {type: integer, minimum: 1, maximum: 1000000000}
  in query agent_id: {type: string, format: uuid}
  in query since: {type: string, format: date-time}
  in query until: {type: string, format: date-time}
  in query status: {type: string, enum: [ok, error, unset]}
  in query failed: {type: boolean}
  in query complete: {type: boolean}
  in query has_errors: {type: boolean}
  in query service: {type: string}
  in query name: {type: string}
  in query session_id: {type: string}
  in query environment: {type: string}
  in query release: {type: string}
  in query revision: {type: string}
  in query attribute: {type: array}
  in query attribute.*: {type: string, pattern: '^(?:[^=]+=)'}
  in query min_latency_ms: {type: number}
  in query score_key: {type: string}
  in query min_score: {type: number}
  in query max_score: {type: number}
  in query side: {type: string, enum: [reference, current], default: current}
  out 200 json: {type: object, closed: true, shape: TracePage}
  out default json: {type: object, closed: true, shape: Error}
GET /api/connections/{connection_id}:
  name: {is: get_connection}
  in key: {enum: [admin, read]}
  in path connection_id: {type: string, required: true, format: uuid}
  out 200 json: {type: object, closed: true, shape: Connection}
  out default json: {type: object, closed: true, shape: Error}
GET /api/connections/{connection_id}/acquisitions:
  name: {is: list_acquisitions}
  in key: {enum: [admin, read]}
  in path connection_id: {type: string, required: true, format: uuid}
  in query limit: {type: integer, default: 100, minimum: 1, maximum: 1000}
  in query cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  out 200 json: {type: object, closed: true, shape: AcquisitionPage}
  out default json: {type: object, closed: true, shape: Error}
GET /api/cycles:
  name: {is: list_cycles}
  in key: {enum: [admin, read]}
  in query limit: {type: integer, default: 100, minimum: 1, maximum: 1000}
  in query cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  out 200 json: {type: object, closed: true, shape: CyclePage}
  out default json: {type: object, closed: true, shape: Error}
GET /api/cycles/{cycle_id}:
  name: {is: get_cycle}
  in key: {enum: [admin, read]}
  in path cycle_id: {type: string, required: true, format: uuid}
  out 200 json: {type: object, closed: true, shape: Cycle}
  out default json: {type: object, closed: true, shape: Error}
GET /api/cycles/{cycle_id}/health:
  name: {is: list_cycle_health}
  in key: {enum: [admin, read]}
  in path cycle_id: {type: string, required: true, format: uuid}
  in query limit: {type: integer, default: 100, minimum: 1, maximum: 1000}
  in query cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  out 200 json: {type: object, closed: true, shape: AgentHealthPage}
  out default json: {type: object, closed: true, shape: Error}
GET /api/datasets/{dataset_id}:
  name: {is: get_dataset}
  in key: {enum: [admin, read]}
  in path dataset_id: {type: string, required: true, format: uuid}
  in query newest: {type: boolean, default: false}
  out 200 json: {type: object, closed: true, shape: Dataset}
  out default json: {type: object, closed: true, shape: Error}
GET /api/datasets/{dataset_id}/cases:
  name: {is: list_cases}
  in key: {enum: [admin, read]}
  in path dataset_id: {type: string, required: true, format: uuid}
  in query limit: {type: integer, default: 100, minimum: 1, maximum: 1000}
  in query cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  in query split: {type: null string, enum: [train, validation, holdout]}
  in query search: {type: null string, maxLength: 1000}
  in query number: {type: integer null, minimum: 1, maximum: 2147483647}
  out 200 json: {type: object, closed: true, shape: CasePage}
  out default json: {type: object, closed: true, shape: Error}
GET /api/datasets/{dataset_id}/changes:
  name: {is: list_dataset_changes}
  in key: {enum: [admin, read]}
  in path dataset_id: {type: string, required: true, format: uuid}
  in query limit: {type: integer, default: 100, minimum: 1, maximum: 1000}
  in query cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  out 200 json: {type: object, closed: true, shape: CaseChangePage}
  out default json: {type: object, closed: true, shape: Error}
GET /api/datasets/{dataset_id}/export:
  name: {is: export_dataset}
  in key: {enum: [admin, read]}
  in path dataset_id: {type: string, required: true, format: uuid}
  in query format: {type: string, enum: [csv, tsv, json, jsonl, xlsx], default: csv}
  in query split: {type: null string, enum: [train, validation, holdout]}
  out 200 octet-stream: {type: string, format: binary}
  out default json: {type: object, closed: true, shape: Error}
GET /api/datasets/{dataset_id}/versions:
  name: {is: list_dataset_versions}
  in key: {enum: [admin, read]}
  in path dataset_id: {type: string, required: true, format: uuid}
  in query limit: {type: integer, default: 100, minimum: 1, maximum: 1000}
  in query cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  out 200 json: {type: object, closed: true, shape: DatasetPage}
  out default json: {type: object, closed: true, shape: Error}
GET /api/deployments/{deployment_id}:
  name: {is: get_deployment}
  in key: {enum: [admin, read]}
  in path deployment_id: {type: string, required: true, format: uuid}
  out 200 json: {type: object, closed: true, shape: Deployment}
  out default json: {type: object, closed: true, shape: Error}
GET /api/diagnosis:
  name: {is: diagnose_service}
  in key: {enum: [admin]}
  out 200 json: {type: object, closed: true, shape: Checks}
  out default json: {type: object, closed: true, shape: Error}
GET /api/docs: {}
GET /api/events:
  name: {is: list_events}
  in key: {enum: [admin, read]}
  in query limit: {type: integer, default: 100, minimum: 1, maximum: 1000}
  in query cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  in query agent: {type: null string}
  in query since: {type: null string, format: date-time}
  in query failing: {type: boolean, default: false}
  out 200 json: {type: object, closed: true, shape: AgentEventPage}
  out default json: {type: object, closed: true, shape: Error}
GET /api/health/agents:
  name: {is: list_health}
  in key: {enum: [admin, read]}
  in query limit: {type: integer, default: 100, minimum: 1, maximum: 1000}
  in query cursor: {type: null string}
  in query agent: {type: null string}
  in query status: {type: null string, enum: [healthy, underperforming, critical, unknown]}
  out 200 json: {type: object, closed: true, shape: AgentHealthPage}
  out default json: {type: object, closed: true, shape: Error}
GET /api/improvements/{improvement_id}:
  name: {is: get_improvement}
  in key: {enum: [admin, read]}
  in path improvement_id: {type: string, required: true, format: uuid}
  out 200 json: {type: object, closed: true, shape: Improvement}
  out default json: {type: object, closed: true, shape: Error}
GET /api/improvements/{improvement_id}/cases:
  name: {is: list_compared_cases}
  in key: {enum: [admin]}
  in path improvement_id: {type: string, required: true, format: uuid}
  in query limit: {type: integer, default: 100, minimum: 1, maximum: 1000}
  in query cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  in query outcome: {type: null string, enum: [won, lost, tied, unscored]}
  out 200 json: {type: object, closed: true, shape: ComparedCasePage}
  out default json: {type: object, closed: true, shape: Error}
GET /api/improvements/{improvement_id}/facts:
  name: {is: get_improvement_facts}
  in key: {enum: [admin, read]}
  in path improvement_id: {type: string, required: true, format: uuid}
  out 200 json: {type: object, closed: true, shape: Facts}
  out default json: {type: object, closed: true, shape: Error}
GET /api/improvements/{improvement_id}/patch:
  name: {is: get_patch}
  in key: {enum: [admin, read]}
  in path improvement_id: {type: string, required: true, format: uuid}
  in query with_test: {type: boolean, default: false}
  out 200 octet-stream: {type: string, format: binary}
  out default json: {type: object, closed: true, shape: Error}
GET /api/improvements/{improvement_id}/pull-request:
  name: {is: preview_pull_request}
  in key: {enum: [admin, read]}
  in path improvement_id: {type: string, required: true, format: uuid}
  in query with_test: {type: boolean, default: false}
  in query base: {type: null string, minLength: 1, maxLength: 200}
  in query remote: {type: null string, minLength: 1, maxLength: 200}
  in query provider: {type: null string, enum: [github, gitlab]}
  in query api_url: {type: null string, minLength: 1, maxLength: 500}
  out 200 json: {type: object, closed: true, shape: PullRequestPlan}
  out default json: {type: object, closed: true, shape: Error}
GET /api/improvements/{improvement_id}/review/next:
  name: {is: get_next_pair}
  in key: {enum: [admin]}
  in path improvement_id: {type: string, required: true, format: uuid}
  out 200 json: {type: object, closed: true, shape: NextPair}
  out default json: {type: object, closed: true, shape: Error}
GET /api/issues/{issue_id}:
  name: {is: get_issue}
  in key: {enum: [admin, read]}
  in path issue_id: {type: string, required: true, format: uuid}
  out 200 json: {type: object, closed: true, shape: Issue}
  out default json: {type: object, closed: true, shape: Error}
GET /api/issues/{issue_id}/occurrences:
  name: {is: list_occurrences}
  in key: {enum: [admin, read]}
  in path issue_id: {type: string, required: true, format: uuid}
  in query limit: {type: integer, default: 100, minimum: 1, maximum: 1000}
  in query cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  out 200 json: {type: object, closed: true, shape: OccurrencePage}
  out default json: {type: object, closed: true, shape: Error}
GET /api/issues/{issue_id}/reviews:
  name: {is: list_reviews}
  in key: {enum: [admin, read]}
  in path issue_id: {type: string, required: true, format: uuid}
  in query limit: {type: integer, default: 100, minimum: 1, maximum: 1000}
  in query cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  out 200 json: {type: object, closed: true, shape: ReviewPage}
  out default json: {type: object, closed: true, shape: Error}
GET /api/keys:
  name: {is: list_keys}
  in key: {enum: [admin]}
  in query limit: {type: integer, default: 100, minimum: 1, maximum: 1000}
  in query cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  out 200 json: {type: object, closed: true, shape: KeyPage}
  out default json: {type: object, closed: true, shape: Error}
GET /api/lessons/{lesson_id}:
  name: {is: get_lesson}
  in key: {enum: [admin, read]}
  in path lesson_id: {type: string, required: true, format: uuid}
  out 200 json: {type: object, closed: true, shape: Lesson}
  out default json: {type: object, closed: true, shape: Error}
GET /api/lessons/{lesson_id}/uses:
  name: {is: list_lesson_uses}
  in key: {enum: [admin, read]}
  in path lesson_id: {type: string, required: true, format: uuid}
  in query limit: {type: integer, default: 100, minimum: 1, maximum: 1000}
  in query cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  out 200 json: {type: object, closed: true, shape: LessonUsePage}
  out default json: {type: object, closed: true, shape: Error}
GET /api/lessons/{lesson_id}/versions:
  name: {is: list_lesson_versions}
  in key: {enum: [admin, read]}
  in path lesson_id: {type: string, required: true, format: uuid}
  in query limit: {type: integer, default: 100, minimum: 1, maximum: 1000}
  in query cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  out 200 json: {type: object, closed: true, shape: LessonVersionPage}
  out default json: {type: object, closed: true, shape: Error}
GET /api/measurements/{measurement_id}:
  name: {is: get_measurement}
  in key: {enum: [admin, read]}
  in path measurement_id: {type: string, required: true, format: uuid}
  out 200 json: {type: object, closed: true, shape: Measurement}
  out default json: {type: object, closed: true, shape: Error}
GET /api/measurements/{measurement_id}/chart:
  name: {is: get_measurement_chart}
  in key: {enum: [admin, read]}
  in path measurement_id: {type: string, required: true, format: uuid}
  in query since: {type: null string, format: date-time}
  in query until: {type: null string, format: date-time}
  out 200 json: {type: object, closed: true, shape: Chart}
  out default json: {type: object, closed: true, shape: Error}
GET /api/measurements/{measurement_id}/trial:
  name: {is: get_measurement_trial}
  in key: {enum: [admin, read]}
  in path measurement_id: {type: string, required: true, format: uuid}
  out 200 json: {type: object, closed: true, shape: MeasurementTrial}
  out default json: {type: object, closed: true, shape: Error}
GET /api/model:
  name: {is: get_model}
  in key: {enum: [admin, read]}
  out 200 json: {type: object, closed: true, shape: ModelChoice}
  out default json: {type: object, closed: true, shape: Error}
GET /api/monitors:
  name: {is: list_monitors}
  in key: {enum: [admin, read]}
  in query limit: {type: integer, default: 100, minimum: 1, maximum: 1000}
  in query cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  in query project_id: {type: string, format: uuid}
  out 200 json: {type: object, closed: true, shape: MonitorPage}
  out default json: {type: object, closed: true, shape: Error}
GET /api/monitors/{monitor_id}:
  name: {is: get_monitor}
  in key: {enum: [admin, read]}
  in path monitor_id: {type: string, required: true, format: uuid}
  out 200 json: {type: object, closed: true, shape: Monitor}
  out default json: {type: object, closed: true, shape: Error}
GET /api/monitors/{monitor_id}/judged-traces:
  name: {is: list_judged_traces}
  in key: {enum: [admin, read]}
  in path monitor_id: {type: string, required: true, format: uuid}
  in query limit: {type: integer, default: 100, minimum: 1, maximum: 1000}
  in query cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  out 200 json: {type: object, closed: true, shape: JudgedTracePage}
  out default json: {type: object, closed: true, shape: Error}
GET /api/monitors/{monitor_id}/measurements:
  name: {is: list_measurements}
  in key: {enum: [admin, read]}
  in path monitor_id: {type: string, required: true, format: uuid}
  in query limit: {type: integer, default: 100, minimum: 1, maximum: 1000}
  in query cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  in query active: {type: boolean, default: false}
  out 200 json: {type: object, closed: true, shape: MeasurementPage}
  out default json: {type: object, closed: true, shape: Error}
GET /api/monitors/{monitor_id}/observations:
  name: {is: list_observations}
  in key: {enum: [admin, read]}
  in path monitor_id: {type: string, required: true, format: uuid}
  in query limit: {type: integer, default: 100, minimum: 1, maximum: 1000}
  in query cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  out 200 json: {type: object, closed: true, shape: ObservationPage}
  out default json: {type: object, closed: true, shape: Error}
GET /api/monitors/{monitor_id}/series:
  name: {is: list_series}
  in key: {enum: [admin, read]}
  in path monitor_id: {type: string, required: true, format: uuid}
  in query limit: {type: integer, default: 100, minimum: 1, maximum: 1000}
  in query cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  in query ongoing: {type: boolean, default: false}
  out 200 json: {type: object, closed: true, shape: SeriesPage}
  out default json: {type: object, closed: true, shape: Error}
GET /api/monitors/{monitor_id}/suggestions:
  name: {is: suggest_measurements}
  in key: {enum: [admin, read]}
  in path monitor_id: {type: string, required: true, format: uuid}
  in query limit: {type: integer, default: 100, minimum: 1, maximum: 1000}
  in query cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  out 200 json: {type: object, closed: true, shape: SuggestionPage}
  out default json: {type: object, closed: true, shape: Error}
GET /api/needs:
  name: {is: list_needs}
  in key: {enum: [admin, read]}
  in query limit: {type: integer, default: 5, minimum: 1, maximum: 100}
  out 200 json: {type: object, closed: true, shape: Needs}
  out default json: {type: object, closed: true, shape: Error}
GET /api/notification-channels:
  name: {is: list_channels}
  in key: {enum: [admin, read]}
  in query limit: {type: integer, default: 100, minimum: 1, maximum: 1000}
  in query cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  out 200 json: {type: object, closed: true, shape: ChannelPage}
  out default json: {type: object, closed: true, shape: Error}
GET /api/notification-channels/{channel_id}:
  name: {is: get_channel}
  in key: {enum: [admin, read]}
  in path channel_id: {type: string, required: true, format: uuid}
  out 200 json: {type: object, closed: true, shape: Channel}
  out default json: {type: object, closed: true, shape: Error}
GET /api/notification-channels/{channel_id}/deliveries:
  name: {is: list_deliveries}
  in key: {enum: [admin, read]}
  in path channel_id: {type: string, required: true, format: uuid}
  in query limit: {type: integer, default: 100, minimum: 1, maximum: 1000}
  in query cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  in query state: {type: null string, enum: [pending, delivered, failed]}
  out 200 json: {type: object, closed: true, shape: DeliveryPage}
  out default json: {type: object, closed: true, shape: Error}
GET /api/observations/{observation_id}:
  name: {is: get_observation}
  in key: {enum: [admin, read]}
  in path observation_id: {type: string, required: true, format: uuid}
  out 200 json: {type: object, closed: true, shape: Observation}
  out default json: {type: object, closed: true, shape: Error}
GET /api/openapi.json: {}
GET /api/overview/agents:
  name: {is: list_agent_summaries}
  in key: {enum: [admin, read]}
  in query limit: {type: integer, default: 100, minimum: 1, maximum: 1000}
  in query cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  out 200 json: {type: object, closed: true, shape: AgentSummaryPage}
  out default json: {type: object, closed: true, shape: Error}
GET /api/overview/projects:
  name: {is: list_project_summaries}
  in key: {enum: [admin, read]}
  in query limit: {type: integer, default: 100, minimum: 1, maximum: 1000}
  in query cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  out 200 json: {type: object, closed: true, shape: ProjectSummaryPage}
  out default json: {type: object, closed: true, shape: Error}
GET /api/projects:
  name: {is: list_projects}
  in key: {enum: [admin, read]}
  in query limit: {type: integer, default: 100, minimum: 1, maximum: 1000}
  in query cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  out 200 json: {type: object, closed: true, shape: ProjectPage}
  out default json: {type: object, closed: true, shape: Error}
GET /api/projects/{project_id}:
  name: {is: get_project}
  in key: {enum: [admin, read]}
  in path project_id: {type: string, required: true, format: uuid}
  out 200 json: {type: object, closed: true, shape: Project}
  out default json: {type: object, closed: true, shape: Error}
GET /api/projects/{project_id}/agents:
  name: {is: list_agents}
  in key: {enum: [admin, read]}
  in path project_id: {type: string, required: true, format: uuid}
  in query limit: {type: integer, default: 100, minimum: 1, maximum: 1000}
  in query cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  in query inactive: {type: boolean, default: false}
  out 200 json: {type: object, closed: true, shape: AgentPage}
  out default json: {type: object, closed: true, shape: Error}
GET /api/projects/{project_id}/connections:
  name: {is: list_connections}
  in key: {enum: [admin, read]}
  in path project_id: {type: string, required: true, format: uuid}
  in query limit: {type: integer, default: 100, minimum: 1, maximum: 1000}
  in query cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  out 200 json: {type: object, closed: true, shape: ConnectionPage}
  out default json: {type: object, closed: true, shape: Error}
GET /api/projects/{project_id}/datasets:
  name: {is: list_datasets}
  in key: {enum: [admin, read]}
  in path project_id: {type: string, required: true, format: uuid}
  in query limit: {type: integer, default: 100, minimum: 1, maximum: 1000}
  in query cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  in query all_versions: {type: boolean, default: false}
  in query agent_id: {type: null string, format: uuid}
  out 200 json: {type: object, closed: true, shape: DatasetPage}
  out default json: {type: object, closed: true, shape: Error}
GET /api/projects/{project_id}/detection:
  name: {is: get_detection}
  in key: {enum: [admin, read]}
  in path project_id: {type: string, required: true, format: uuid}
  out 200 json: {type: object, closed: true, shape: Detection}
  out default json: {type: object, closed: true, shape: Error}
GET /api/projects/{project_id}/evidence:
  name: {is: get_evidence}
  in key: {enum: [admin, read]}
  in path project_id: {type: string, required: true, format: uuid}
  out 200 json: {type: object, closed: true, shape: Evidence}
  out default json: {type: object, closed: true, shape: Error}
GET /api/projects/{project_id}/evidence/gaps:
  name: {is: list_evidence_gaps}
  in key: {enum: [admin, read]}
  in path project_id: {type: string, required: true, format: uuid}
  in query limit: {type: integer, default: 100, minimum: 1, maximum: 1000}
  in query cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  out 200 json: {type: object, closed: true, shape: GapPage}
  out default json: {type: object, closed: true, shape: Error}
GET /api/projects/{project_id}/issues:
  name: {is: list_issues}
  in key: {enum: [admin, read]}
  in path project_id: {type: string, required: true, format: uuid}
  in query limit: {type: integer, default: 100, minimum: 1, maximum: 1000}
  in query cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  in query state: {type: null string, enum: [open, closed, ignored]}
  in query unresolved: {type: boolean, default: false}
  in query agent_id: {type: null string, format: uuid}
  in query kind: {type: null string}
  out 200 json: {type: object, closed: true, shape: IssuePage}
  out default json: {type: object, closed: true, shape: Error}
GET /api/projects/{project_id}/lessons:
  name: {is: list_lessons}
  in key: {enum: [admin, read]}
  in path project_id: {type: string, required: true, format: uuid}
  in query limit: {type: integer, default: 100, minimum: 1, maximum: 1000}
  in query cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  in query q: {type: null string, maxLength: 4000}
  in query agent_id: {type: null string, format: uuid}
  in query improvement_id: {type: null string, format: uuid}
  in query kind: {type: null string, enum: [verified, not_verified, failed, rejected, improved, regressed]}
  in query state: {type: string, enum: [active, retired, all], default: active}
  out 200 json: {type: object, closed: true, shape: LessonPage}
  out default json: {type: object, closed: true, shape: Error}
GET /api/projects/{project_id}/recommendations:
  name: {is: list_recommendations}
  in key: {enum: [admin, read]}
  in path project_id: {type: string, required: true, format: uuid}
  in query limit: {type: integer, default: 100, minimum: 1, maximum: 1000}
  in query cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  out 200 json: {type: object, closed: true, shape: RecommendationPage}
  out default json: {type: object, closed: true, shape: Error}
GET /api/projects/{project_id}/secrets:
  name: {is: list_secrets}
  in key: {enum: [admin, read]}
  in path project_id: {type: string, required: true, format: uuid}
  in query limit: {type: integer, default: 100, minimum: 1, maximum: 1000}
  in query cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  out 200 json: {type: object, closed: true, shape: SecretPage}
  out default json: {type: object, closed: true, shape: Error}
GET /api/projects/{project_id}/trace-messages/{trace_id}:
  name: {is: list_trace_messages}
  in key: {enum: [admin, read]}
  in path project_id: {type: string, required: true, format: uuid}
  in path trace_id: {type: string, required: true}
  in query limit: {type: integer, default: 100, minimum: 1, maximum: 1000}
  in query cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  out 200 json: {type: object, closed: true, shape: TraceConversation}
  out default json: {type: object, closed: true, shape: Error}
GET /api/projects/{project_id}/trace-steps/{trace_id}:
  name: {is: list_trace_steps}
  in key: {enum: [admin, read]}
  in path project_id: {type: string, required: true, format: uuid}
  in path trace_id: {type: string, required: true}
  in query limit: {type: integer, default: 100, minimum: 1, maximum: 1000}
  in query cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  in query failed: {type: boolean, default: false}
  in query around: {type: null string}
  out 200 json: {type: object, closed: true, shape: TraceSteps}
  out default json: {type: object, closed: true, shape: Error}
GET /api/projects/{project_id}/traces:
  name: {is: list_traces}
  in key: {enum: [admin, read]}
  in path project_id: {type: string, required: true, format: uuid}
  in query limit: {type: integer, default: 100, minimum: 1, maximum: 1000}
  in query cursor: {type: null string, pattern: '^(?:[0-9]{1,16}-[0-9]{1,18}$)'}
  in query q: {type: string, maxLength: 500}
  in query reach: {type: integer, minimum: 1, maximum: 1000000000}
  in query agent_id: {type: string, format: uuid}
  in query since: {type: string, format: date-time}
  in query until: {type: string, format: date-time}
  in query status: {type: string, enum: [ok, error, unset]}
  in query failed: {type: boolean}
  in query complete: {type: boolean}
  in query has_errors: {type: boolean}
  in query service: {type: string}
  in query name: {type: string}
  in query session_id: {type: string}
  in query environment: {type: string}
  in query release: {type: string}
  in query revision: {type: string}
  in query attribute: {type: array}
  in query attribute.*: {type: string, pattern: '^(?:[^=]+=)'}
  in query min_latency_ms: {type: number}
  in query score_key: {type: string}
  in query min_score: {type: number}
  in query max_score: {type: number}
  out 200 json: {type: object, closed: true, shape: TracePage}
  out default json: {type: object, closed: true, shape: Error}
GET /api/projects/{project_id}/traces/{trace_id}:
  name: {is: get_trace}
  in key: {enum: [admin, read]}
  in path project_id: {type: string, required: true, format: uuid}
  in path trace_id: {type: string, required: true}
  in query limit: {type: integer, default: 10000, minimum: 1, maximum: 10000}
  in query cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  out 200 json: {type: object, closed: true, shape: WholeTrace}
  out default json: {type: object, closed: true, shape: Error}
GET /api/projects/{project_id}/twins:
  name: {is: list_twins}
  in key: {enum: [admin, read]}
  in path project_id: {type: string, required: true, format: uuid}
  in query limit: {type: integer, default: 100, minimum: 1, maximum: 1000}
  in query cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  out 200 json: {type: object, closed: true, shape: PossibleTwinPage}
  out default json: {type: object, closed: true, shape: Error}
GET /api/prompts:
  name: {is: list_prompts}
  in key: {enum: [admin, read]}
  in query limit: {type: integer, default: 100, minimum: 1, maximum: 1000}
  in query cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  out 200 json: {type: object, closed: true, shape: PromptVersionPage}
  out default json: {type: object, closed: true, shape: Error}
GET /api/prompts/{agent}:
  name: {is: get_prompt}
  in key: {enum: [admin, read, agent]}
  in path agent: {type: string, required: true, minLength: 1}
  out 200 json: {type: object, closed: true, shape: PromptVersion}
  out default json: {type: object, closed: true, shape: Error}
GET /api/prompts/{agent}/versions:
  name: {is: list_prompt_versions}
  in key: {enum: [admin, read]}
  in path agent: {type: string, required: true, minLength: 1}
  in query limit: {type: integer, default: 100, minimum: 1, maximum: 1000}
  in query cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  in query state: {type: null string, enum: [draft, active, retired]}
  out 200 json: {type: object, closed: true, shape: VersionHistoryPage}
  out default json: {type: object, closed: true, shape: Error}
GET /api/prompts/{agent}/versions/{version}:
  name: {is: get_prompt_version}
  in key: {enum: [admin, read]}
  in path agent: {type: string, required: true, minLength: 1}
  in path version: {type: integer, required: true, minimum: 0, maximum: 2147483647}
  out 200 json: {type: object, closed: true, shape: VersionHistory}
  out default json: {type: object, closed: true, shape: Error}
GET /api/prompts/{agent}/versions/{version}/diff:
  name: {is: diff_prompt}
  in key: {enum: [admin, read]}
  in path agent: {type: string, required: true, minLength: 1}
  in path version: {type: integer, required: true, minimum: 0, maximum: 2147483647}
  in query against: {type: integer null, minimum: 1, maximum: 2147483647}
  out 200 json: {type: object, closed: true, shape: PromptDiff}
  out default json: {type: object, closed: true, shape: Error}
GET /api/proposals:
  name: {is: list_proposals}
  in key: {enum: [admin, read]}
  in query limit: {type: integer, default: 100, minimum: 1, maximum: 1000}
  in query cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  in query state: {type: null string, enum: [testing, pending, approved, rejected, stale]}
  in query agent: {type: null string}
  in query outcome: {type: null string, enum: [successful, inconclusive]}
  in query cycle_id: {type: null string, format: uuid}
  out 200 json: {type: object, closed: true, shape: ProposalPage}
  out default json: {type: object, closed: true, shape: Error}
GET /api/proposals/{proposal_id}:
  name: {is: get_proposal}
  in key: {enum: [admin, read]}
  in path proposal_id: {type: string, required: true, format: uuid}
  out 200 json: {type: object, closed: true, shape: Proposal}
  out default json: {type: object, closed: true, shape: Error}
GET /api/providers:
  name: {is: list_providers}
  in key: {enum: [admin, read]}
  in query limit: {type: integer, default: 100, minimum: 1, maximum: 1000}
  in query cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  out 200 json: {type: object, closed: true, shape: ProviderPage}
  out default json: {type: object, closed: true, shape: Error}
GET /api/rollouts/{rollout_id}:
  name: {is: get_rollout}
  in key: {enum: [admin, read]}
  in path rollout_id: {type: string, required: true, format: uuid}
  out 200 json: {type: object, closed: true, shape: WholeRollout}
  out default json: {type: object, closed: true, shape: Error}
GET /api/rubrics/{rubric_id}/runs:
  name: {is: list_graded_runs}
  in key: {enum: [admin, read]}
  in path rubric_id: {type: string, required: true, format: uuid}
  in query limit: {type: integer, default: 100, minimum: 1, maximum: 1000}
  in query cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  out 200 json: {type: object, closed: true, shape: GradedRunPage}
  out default json: {type: object, closed: true, shape: Error}
GET /api/schedules:
  name: {is: list_schedules}
  in key: {enum: [admin, read]}
  in query limit: {type: integer, default: 100, minimum: 1, maximum: 1000}
  in query cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  out 200 json: {type: object, closed: true, shape: SchedulePage}
  out default json: {type: object, closed: true, shape: Error}
GET /api/series/{series_id}/comparisons:
  name: {is: list_comparisons}
  in key: {enum: [admin, read]}
  in path series_id: {type: string, required: true, format: uuid}
  in query limit: {type: integer, default: 100, minimum: 1, maximum: 1000}
  in query cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  in query closes_window: {type: boolean}
  out 200 json: {type: object, closed: true, shape: ComparisonPage}
  out default json: {type: object, closed: true, shape: Error}
GET /api/setup:
  name: {is: get_setup}
  in key: {enum: [admin, read]}
  out 200 json: {type: object, closed: true, shape: Setup}
  out default json: {type: object, closed: true, shape: Error}
GET /api/stats:
  name: {is: get_loop_stats}
  in key: {enum: [admin, read]}
  in query with_health: {type: boolean, default: true}
  out 200 json: {type: object, closed: true, shape: LoopStats}
  out default json: {type: object, closed: true, shape: Error}
GET /api/tasks:
  name: {is: list_tasks}
  in key: {enum: [admin, read]}
  in query limit: {type: integer, default: 100, minimum: 1, maximum: 1000}
  in query cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  in query state: {type: null string, enum: [queued, running, needs_input, paused, interrupted, succeeded, failed, cancelled]}
  in query kind: {type: null string}
  in query routine: {type: boolean null}
  out 200 json: {type: object, closed: true, shape: ListedTaskPage}
  out default json: {type: object, closed: true, shape: Error}
GET /api/tasks/{task_id}:
  name: {is: get_task}
  in key: {enum: [admin, read]}
  in path task_id: {type: string, required: true, format: uuid}
  out 200 json: {type: object, closed: true, shape: Task}
  out default json: {type: object, closed: true, shape: Error}
GET /api/tasks/{task_id}/attempts:
  name: {is: list_attempts}
  in key: {enum: [admin, read]}
  in path task_id: {type: string, required: true, format: uuid}
  in query limit: {type: integer, default: 100, minimum: 1, maximum: 1000}
  in query cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  out 200 json: {type: object, closed: true, shape: AttemptPage}
  out default json: {type: object, closed: true, shape: Error}
GET /api/tasks/{task_id}/events:
  name: {is: list_task_events}
  in key: {enum: [admin, read]}
  in path task_id: {type: string, required: true, format: uuid}
  in query limit: {type: integer, default: 100, minimum: 1, maximum: 1000}
  in query cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  out 200 json: {type: object, closed: true, shape: EventPage}
  out default json: {type: object, closed: true, shape: Error}
GET /api/tasks/{task_id}/lessons:
  name: {is: list_task_lessons}
  in key: {enum: [admin, read]}
  in path task_id: {type: string, required: true, format: uuid}
  in query limit: {type: integer, default: 100, minimum: 1, maximum: 1000}
  in query cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  out 200 json: {type: object, closed: true, shape: LessonUsePage}
  out default json: {type: object, closed: true, shape: Error}
GET /api/tasks/{task_id}/rollouts:
  name: {is: list_rollouts}
  in key: {enum: [admin, read]}
  in path task_id: {type: string, required: true, format: uuid}
  in query limit: {type: integer, default: 100, minimum: 1, maximum: 1000}
  in query cursor: {type: null string, pattern: '^(?:[0-9]{1,18}$)'}
  in query split: {type: null string, enum: [train, validation, holdout]}
  in query case_id: {type: null string, format: uuid}
  in query revision: {type: null string}
  out 200 json: {type: object, closed: true, shape: RolloutPage}
  out default json: {type: object, closed: true, shape: Error}
GET /api/tasks/{task_id}/subject:
  name: {is: get_task_subject}
  in key: {enum: [admin, read]}
  in path task_id: {type: string, required: true, format: uuid}
  out 200 json: {type: object, closed: true, shape: Subject}
  out default json: {type: object, closed: true, shape: Error}
GET /healthz: {}
GET /metrics: {}
GET /readyz: {}
POST /api/agents/{agent_id}/datasets/from-brain:
  name: {is: add_dataset_from_brain}
  in key: {enum: [admin]}
  in path agent_id: {type: string, required: true, format: uuid}
  in header Idempotency-Key: {type: string}
  in json: {type: object, closed: true, shape: FromBrain}
  out 202 json: {type: object, closed: true, shape: Task}
  out default json: {type: object, closed: true, shape: Error}
POST /api/agents/{agent_id}/datasets/from-traces:
  name: {is: add_dataset_from_traces}
  in key: {enum: [admin]}
  in path agent_id: {type: string, required: true, format: uuid}
  in header Idempotency-Key: {type: string}
  in json: {type: object, closed: true, shape: FromTraces}
  out 201 json: {type: object, closed: true, shape: Dataset}
  out default json: {type: object, closed: true, shape: Error}
POST /api/agents/{agent_id}/deployments:
  name: {is: record_deployment}
  in key: {enum: [admin]}
  in path agent_id: {type: string, required: true, format: uuid}
  in header Idempotency-Key: {type: string}
  in json: {type: object, required: true, closed: true, shape: NewDeployment}
  out 201 json: {type: object, closed: true, shape: Deployment}
  out default json: {type: object, closed: true, shape: Error}
POST /api/agents/{agent_id}/edit:
  name: {is: edit_agent}
  in key: {enum: [admin]}
  in path agent_id: {type: string, required: true, format: uuid}
  in header Idempotency-Key: {type: string}
  in json: {type: object, closed: true, shape: Edit}
  out 200 json: {type: object, closed: true, shape: Agent}
  out default json: {type: object, closed: true, shape: Error}
POST /api/agents/{agent_id}/evaluate:
  name: {is: evaluate}
  in key: {enum: [admin]}
  in path agent_id: {type: string, required: true, format: uuid}
  in header Idempotency-Key: {type: string}
  in json: {type: object, closed: true, shape: Evaluate}
  out 202 json: {type: object, closed: true, shape: Task}
  out default json: {type: object, closed: true, shape: Error}
POST /api/agents/{agent_id}/exclude:
  name: {is: exclude_agent}
  in key: {enum: [admin]}
  in path agent_id: {type: string, required: true, format: uuid}
  in header Idempotency-Key: {type: string}
  out 200 json: {type: object, closed: true, shape: Agent}
  out default json: {type: object, closed: true, shape: Error}
POST /api/agents/{agent_id}/fix:
  name: {is: fix}
  in key: {enum: [admin]}
  in path agent_id: {type: string, required: true, format: uuid}
  in header Idempotency-Key: {type: string}
  in json: {type: object, closed: true, shape: Fix}
  out 202 json: {type: object, closed: true, shape: Task}
  out default json: {type: object, closed: true, shape: Error}
POST /api/agents/{agent_id}/go:
  name: {is: go}
  in key: {enum: [admin]}
  in path agent_id: {type: string, required: true, format: uuid}
  in header Idempotency-Key: {type: string}
  in json: {type: object, required: true, closed: true, shape: Go}
  out 202 json: {type: object, closed: true, shape: Task}
  out default json: {type: object, closed: true, shape: Error}
POST /api/agents/{agent_id}/grant:
  name: {is: grant_secret}
  in key: {enum: [admin]}
  in path agent_id: {type: string, required: true, format: uuid}
  in header Idempotency-Key: {type: string}
  in json: {type: object, required: true, closed: true, shape: GrantRequest}
  out 200 json: {type: object, closed: true, shape: GrantedNames}
  out default json: {type: object, closed: true, shape: Error}
POST /api/agents/{agent_id}/include:
  name: {is: include_agent}
  in key: {enum: [admin]}
  in path agent_id: {type: string, required: true, format: uuid}
  in header Idempotency-Key: {type: string}
  out 200 json: {type: object, closed: true, shape: Agent}
  out default json: {type: object, closed: true, shape: Error}
POST /api/agents/{agent_id}/join:
  name: {is: join_agent}
  in key: {enum: [admin]}
  in path agent_id: {type: string, required: true, format: uuid}
  in header Idempotency-Key: {type: string}
  in json: {type: object, required: true, closed: true, shape: Join}
  out 200 json: {type: object, closed: true, shape: Agent}
  out default json: {type: object, closed: true, shape: Error}
POST /api/agents/{agent_id}/memory:
  name: {is: record_memory}
  in key: {enum: [admin, agent]}
  in path agent_id: {type: string, required: true, format: uuid}
  in header Idempotency-Key: {type: string}
  in json: {type: object, required: true, closed: true, shape: NewMemoryEntry}
  out 201 json: {type: object, closed: true, shape: MemoryEntry}
  out default json: {type: object, closed: true, shape: Error}
POST /api/agents/{agent_id}/memory/forget:
  name: {is: forget_memory}
  in key: {enum: [admin, agent]}
  in path agent_id: {type: string, required: true, format: uuid}
  in header Idempotency-Key: {type: string}
  in json: {type: object, required: true, closed: true, shape: MemoryKey}
  out 200 json: {type: object, closed: true, shape: MemoryEntry}
  out default json: {type: object, closed: true, shape: Error}
POST /api/agents/{agent_id}/monitors:
  name: {is: add_monitor}
  in key: {enum: [admin]}
  in path agent_id: {type: string, required: true, format: uuid}
  in header Idempotency-Key: {type: string}
  in json: {type: object, required: true, closed: true, shape: NewMonitor}
  out 201 json: {type: object, closed: true, shape: Monitor}
  out default json: {type: object, closed: true, shape: Error}
POST /api/agents/{agent_id}/quoting:
  name: {is: set_quoting}
  in key: {enum: [admin]}
  in path agent_id: {type: string, required: true, format: uuid}
  in header Idempotency-Key: {type: string}
  in json: {type: object, required: true, closed: true, shape: Quoting}
  out 200 json: {type: object, closed: true, shape: Agent}
  out default json: {type: object, closed: true, shape: Error}
POST /api/agents/{agent_id}/revoke:
  name: {is: revoke_secret}
  in key: {enum: [admin]}
  in path agent_id: {type: string, required: true, format: uuid}
  in header Idempotency-Key: {type: string}
  in json: {type: object, required: true, closed: true, shape: GrantRequest}
  out 200 json: {type: object, closed: true, shape: GrantedNames}
  out default json: {type: object, closed: true, shape: Error}
POST /api/agents/{agent_id}/rubrics:
  name: {is: edit_rubric}
  in key: {enum: [admin]}
  in path agent_id: {type: string, required: true, format: uuid}
  in header Idempotency-Key: {type: string}
  in json: {type: object, required: true, closed: true, shape: RubricEdit}
  out 201 json: {type: object, closed: true, shape: Rubric}
  out default json: {type: object, closed: true, shape: Error}
POST /api/alerts/{alert_id}/acknowledge:
  name: {is: acknowledge_alert}
  in key: {enum: [admin]}
  in path alert_id: {type: string, required: true, format: uuid}
  in header Idempotency-Key: {type: string}
  out 200 json: {type: object, closed: true, shape: Alert}
  out default json: {type: object, closed: true, shape: Error}
POST /api/alerts/{alert_id}/acknowledge-earlier:
  name: {is: acknowledge_alerts_up_to}
  in key: {enum: [admin]}
  in path alert_id: {type: string, required: true, format: uuid}
  in header Idempotency-Key: {type: string}
  out 200 json: {type: object, closed: true, shape: Alert}
  out default json: {type: object, closed: true, shape: Error}
POST /api/checks/{check_id}/retire:
  name: {is: retire_check}
  in key: {enum: [admin]}
  in path check_id: {type: string, required: true, format: uuid}
  in header Idempotency-Key: {type: string}
  in json: {type: object, closed: true, shape: Rejection}
  out 200 json: {type: object, closed: true, shape: RegressionCheck}
  out default json: {type: object, closed: true, shape: Error}
POST /api/connections/{connection_id}:
  name: {is: change_connection}
  in key: {enum: [admin]}
  in path connection_id: {type: string, required: true, format: uuid}
  in header Idempotency-Key: {type: string}
  in json: {type: object, closed: true, shape: ConnectionChange}
  out 200 json: {type: object, closed: true, shape: Connection}
  out default json: {type: object, closed: true, shape: Error}
POST /api/connections/{connection_id}/preview:
  name: {is: preview_connection}
  in key: {enum: [admin]}
  in path connection_id: {type: string, required: true, format: uuid}
  in header Idempotency-Key: {type: string}
  in json: {type: object, closed: true, shape: PreviewRequest}
  out 200 json: {type: object, closed: true, shape: Preview}
  out default json: {type: object, closed: true, shape: Error}
POST /api/connections/{connection_id}/pull:
  name: {is: pull_traces}
  in key: {enum: [admin]}
  in path connection_id: {type: string, required: true, format: uuid}
  in header Idempotency-Key: {type: string}
  in json: {type: object, closed: true, shape: Pull}
  out 202 json: {type: object, closed: true, shape: Task}
  out default json: {type: object, closed: true, shape: Error}
POST /api/connections/{connection_id}/remove:
  name: {is: remove_connection}
  in key: {enum: [admin]}
  in path connection_id: {type: string, required: true, format: uuid}
  in header Idempotency-Key: {type: string}
  out 200 json: {type: object, closed: true, shape: Connection}
  out default json: {type: object, closed: true, shape: Error}
POST /api/connections/{connection_id}/test:
  name: {is: test_connection}
  in key: {enum: [admin]}
  in path connection_id: {type: string, required: true, format: uuid}
  in header Idempotency-Key: {type: string}
  out 200 json: {type: object, closed: true, shape: ConnectionTest}
  out default json: {type: object, closed: true, shape: Error}
POST /api/cycle:
  name: {is: start_cycle}
  in key: {enum: [admin]}
  in header Idempotency-Key: {type: string}
  in json: {type: object, closed: true, shape: StartCycle}
  out 202 json: {type: object, closed: true, shape: Task}
  out default json: {type: object, closed: true, shape: Error}
POST /api/datasets/{dataset_id}/accept:
  name: {is: accept_answers}
  in key: {enum: [admin]}
  in path dataset_id: {type: string, required: true, format: uuid}
  in header Idempotency-Key: {type: string}
  in json: {type: object, closed: true, shape: Accept}
  out 201 json: {type: object, closed: true, shape: Dataset}
  out default json: {type: object, closed: true, shape: Error}
POST /api/datasets/{dataset_id}/cases:
  name: {is: add_case}
  in key: {enum: [admin]}
  in path dataset_id: {type: string, required: true, format: uuid}
  in header Idempotency-Key: {type: string}
  in json: {type: object, closed: true, shape: CaseValues}
  out 201 json: {type: object, closed: true, shape: Dataset}
  out default json: {type: object, closed: true, shape: Error}
POST /api/datasets/{dataset_id}/cases/{case_id}:
  name: {is: edit_case}
  in key: {enum: [admin]}
  in path dataset_id: {type: string, required: true, format: uuid}
  in path case_id: {type: string, required: true, format: uuid}
  in header Idempotency-Key: {type: string}
  in json: {type: object, closed: true, shape: CaseValues}
  out 200 json: {type: object, closed: true, shape: Dataset}
  out default json: {type: object, closed: true, shape: Error}
POST /api/datasets/{dataset_id}/cases/{case_id}/remove:
  name: {is: remove_case}
  in key: {enum: [admin]}
  in path dataset_id: {type: string, required: true, format: uuid}
  in path case_id: {type: string, required: true, format: uuid}
  in header Idempotency-Key: {type: string}
  out 200 json: {type: object, closed: true, shape: Dataset}
  out default json: {type: object, closed: true, shape: Error}
POST /api/datasets/{dataset_id}/delete:
  name: {is: delete_dataset}
  in key: {enum: [admin]}
  in path dataset_id: {type: string, required: true, format: uuid}
  in header Idempotency-Key: {type: string}
  out 200 json: {type: object, closed: true, shape: Dataset}
  out default json: {type: object, closed: true, shape: Error}
POST /api/datasets/{dataset_id}/fresh-holdout:
  name: {is: add_fresh_holdout}
  in key: {enum: [admin]}
  in path dataset_id: {type: string, required: true, format: uuid}
  in header Idempotency-Key: {type: string}
  out 201 json: {type: object, closed: true, shape: Dataset}
  out default json: {type: object, closed: true, shape: Error}
POST /api/datasets/{dataset_id}/rename:
  name: {is: rename_dataset}
  in key: {enum: [admin]}
  in path dataset_id: {type: string, required: true, format: uuid}
  in header Idempotency-Key: {type: string}
  in json: {type: object, required: true, closed: true, shape: DatasetName}
  out 200 json: {type: object, closed: true, shape: Dataset}
  out default json: {type: object, closed: true, shape: Error}
POST /api/datasets/{dataset_id}/restore:
  name: {is: restore_dataset}
  in key: {enum: [admin]}
  in path dataset_id: {type: string, required: true, format: uuid}
  in header Idempotency-Key: {type: string}
  out 201 json: {type: object, closed: true, shape: Dataset}
  out default json: {type: object, closed: true, shape: Error}
POST /api/datasets/{dataset_id}/review:
  name: {is: review_answers}
  in key: {enum: [admin]}
  in path dataset_id: {type: string, required: true, format: uuid}
  in header Idempotency-Key: {type: string}
  in json: {type: object, closed: true, shape: AnswerReview}
  out 201 json: {type: object, closed: true, shape: Dataset}
  out default json: {type: object, closed: true, shape: Error}
POST /api/deployments/{deployment_id}/time:
  name: {is: enter_deployment_time}
  in key: {enum: [admin]}
  in path deployment_id: {type: string, required: true, format: uuid}
  in header Idempotency-Key: {type: string}
  in json: {type: object, required: true, closed: true, shape: DeploymentTime}
  out 200 json: {type: object, closed: true, shape: Deployment}
  out default json: {type: object, closed: true, shape: Error}
POST /api/deployments/{deployment_id}/withdraw:
  name: {is: withdraw_deployment}
  in key: {enum: [admin]}
  in path deployment_id: {type: string, required: true, format: uuid}
  in header Idempotency-Key: {type: string}
  out 200 json: {type: object, closed: true, shape: Deployment}
  out default json: {type: object, closed: true, shape: Error}
POST /api/events:
  name: {is: add_events}
  in key: {enum: [admin, agent]}
  in header Idempotency-Key: {type: string}
  in json: {type: array object, required: true, maxItems: 10000, closed: true}
  in json.agent: {type: string, required: true, minLength: 1, maxLength: 200}
  in json.reward: {type: null number}
  in json.error: {}
  in json.input: {}
  in json.output: {}
  in json.prompt_revision: {type: null string, minLength: 1, maxLength: 200}
  in json.environment: {type: null string, minLength: 1, maxLength: 200}
  in json.session_id: {type: null string, minLength: 1, maxLength: 200}
  in json.id: {type: null string, minLength: 1, maxLength: 200}
  in json.occurred_at: {type: null string, format: date-time}
  in json.*: {type: object, closed: true, shape: AgentEvent}
  out 201 json: {type: object, closed: true, shape: EventsTaken}
  out default json: {type: object, closed: true, shape: Error}
POST /api/improvements/{improvement_id}/branch:
  name: {is: create_branch}
  in key: {enum: [admin]}
  in path improvement_id: {type: string, required: true, format: uuid}
  in header Idempotency-Key: {type: string}
  in json: {type: object, closed: true, shape: Branch}
  out 200 json: {type: object, closed: true, shape: Improvement}
  out default json: {type: object, closed: true, shape: Error}
POST /api/improvements/{improvement_id}/pull-request:
  name: {is: create_pull_request}
  in key: {enum: [admin]}
  in path improvement_id: {type: string, required: true, format: uuid}
  in header Idempotency-Key: {type: string}
  in json: {type: object, closed: true, shape: OpenPullRequest}
  out 202 json: {type: object, closed: true, shape: Task}
  out default json: {type: object, closed: true, shape: Error}
POST /api/improvements/{improvement_id}/review:
  name: {is: start_blind_review}
  in key: {enum: [admin]}
  in path improvement_id: {type: string, required: true, format: uuid}
  in header Idempotency-Key: {type: string}
  out 200 json: {type: object, closed: true, shape: ReviewState}
  out default json: {type: object, closed: true, shape: Error}
POST /api/improvements/{improvement_id}/review/choices:
  name: {is: review_pair}
  in key: {enum: [admin]}
  in path improvement_id: {type: string, required: true, format: uuid}
  in header Idempotency-Key: {type: string}
  in json: {type: object, required: true, closed: true, shape: PairChoice}
  out 200 json: {type: object, closed: true, shape: ReviewState}
  out default json: {type: object, closed: true, shape: Error}
POST /api/improvements/{improvement_id}/review/undo:
  name: {is: undo_pair_review}
  in key: {enum: [admin]}
  in path improvement_id: {type: string, required: true, format: uuid}
  in header Idempotency-Key: {type: string}
  in json: {type: object, required: true, closed: true, shape: PairNumber}
  out 200 json: {type: object, closed: true, shape: ReviewState}
  out default json: {type: object, closed: true, shape: Error}
POST /api/improvements/{improvement_id}/select:
  name: {is: select_improvement}
  in key: {enum: [admin]}
  in path improvement_id: {type: string, required: true, format: uuid}
  in header Idempotency-Key: {type: string}
  out 200 json: {type: object, closed: true, shape: Improvement}
  out default json: {type: object, closed: true, shape: Error}
POST /api/improvements/{improvement_id}/verify:
  name: {is: verify_again}
  in key: {enum: [admin]}
  in path improvement_id: {type: string, required: true, format: uuid}
  in header Idempotency-Key: {type: string}
  in json: {type: object, closed: true, shape: VerifyAgain}
  out 202 json: {type: object, closed: true, shape: Task}
  out default json: {type: object, closed: true, shape: Error}
POST /api/issues/{issue_id}/close:
  name: {is: close_issue}
  in key: {enum: [admin]}
  in path issue_id: {type: string, required: true, format: uuid}
  in header Idempotency-Key: {type: string}
  in json: {type: object, closed: true, shape: Note}
  out 200 json: {type: object, closed: true, shape: Issue}
  out default json: {type: object, closed: true, shape: Error}
POST /api/issues/{issue_id}/ignore:
  name: {is: ignore_issue}
  in key: {enum: [admin]}
  in path issue_id: {type: string, required: true, format: uuid}
  in header Idempotency-Key: {type: string}
  in json: {type: object, closed: true, shape: Note}
  out 200 json: {type: object, closed: true, shape: Issue}
  out default json: {type: object, closed: true, shape: Error}
POST /api/issues/{issue_id}/reopen:
  name: {is: reopen_issue}
  in key: {enum: [admin]}
  in path issue_id: {type: string, required: true, format: uuid}
  in header Idempotency-Key: {type: string}
  in json: {type: object, closed: true, shape: Note}
  out 200 json: {type: object, closed: true, shape: Issue}
  out default json: {type: object, closed: true, shape: Error}
POST /api/issues/{issue_id}/reviews:
  name: {is: review_trace}
  in key: {enum: [admin]}
  in path issue_id: {type: string, required: true, format: uuid}
  in header Idempotency-Key: {type: string}
  in json: {type: object, required: true, closed: true, shape: NewReview}
  out 201 json: {type: object, closed: true, shape: Review}
  out default json: {type: object, closed: true, shape: Error}
POST /api/issues/{issue_id}/rule:
  name: {is: accept_review_rule}
  in key: {enum: [admin]}
  in path issue_id: {type: string, required: true, format: uuid}
  in header Idempotency-Key: {type: string}
  in json: {type: object, closed: true, shape: SpanPattern}
  out 200 json: {type: object, closed: true, shape: Issue}
  out default json: {type: object, closed: true, shape: Error}
POST /api/issues/{issue_id}/rule/withdraw:
  name: {is: withdraw_review_rule}
  in key: {enum: [admin]}
  in path issue_id: {type: string, required: true, format: uuid}
  in header Idempotency-Key: {type: string}
  out 200 json: {type: object, closed: true, shape: Issue}
  out default json: {type: object, closed: true, shape: Error}
POST /api/keys:
  name: {is: create_key}
  in key: {enum: [admin]}
  in header Idempotency-Key: {type: string}
  in json: {type: object, required: true, closed: true, shape: NewKey}
  out 201 json: {type: object, closed: true, shape: CreatedKey}
  out default json: {type: object, closed: true, shape: Error}
POST /api/keys/{key_id}/rename:
  name: {is: rename_key}
  in key: {enum: [admin]}
  in path key_id: {type: string, required: true, format: uuid}
  in header Idempotency-Key: {type: string}
  in json: {type: object, required: true, closed: true, shape: KeyName}
  out 200 json: {type: object, closed: true, shape: Key}
  out default json: {type: object, closed: true, shape: Error}
POST /api/keys/{key_id}/revoke:
  name: {is: revoke_key}
  in key: {enum: [admin]}
  in path key_id: {type: string, required: true, format: uuid}
  in header Idempotency-Key: {type: string}
  out 200 json: {type: object, closed: true, shape: Key}
  out default json: {type: object, closed: true, shape: Error}
POST /api/lessons/{lesson_id}/restore:
  name: {is: restore_lesson}
  in key: {enum: [admin]}
  in path lesson_id: {type: string, required: true, format: uuid}
  in header Idempotency-Key: {type: string}
  out 200 json: {type: object, closed: true, shape: Lesson}
  out default json: {type: object, closed: true, shape: Error}
POST /api/lessons/{lesson_id}/retire:
  name: {is: retire_lesson}
  in key: {enum: [admin]}
  in path lesson_id: {type: string, required: true, format: uuid}
  in header Idempotency-Key: {type: string}
  in json: {type: object, closed: true, shape: Retirement}
  out 200 json: {type: object, closed: true, shape: Lesson}
  out default json: {type: object, closed: true, shape: Error}
POST /api/measurements/{measurement_id}/accept:
  name: {is: accept_measurement}
  in key: {enum: [admin]}
  in path measurement_id: {type: string, required: true, format: uuid}
  in header Idempotency-Key: {type: string}
  out 200 json: {type: object, closed: true, shape: TriedMeasurement}
  out default json: {type: object, closed: true, shape: Error}
POST /api/measurements/{measurement_id}/retire:
  name: {is: retire_measurement}
  in key: {enum: [admin]}
  in path measurement_id: {type: string, required: true, format: uuid}
  in header Idempotency-Key: {type: string}
  out 200 json: {type: object, closed: true, shape: Measurement}
  out default json: {type: object, closed: true, shape: Error}
POST /api/model:
  name: {is: set_model}
  in key: {enum: [admin]}
  in header Idempotency-Key: {type: string}
  in json: {type: object, required: true, closed: true, shape: SetModel}
  out 200 json: {type: object, closed: true, shape: ModelChoice}
  out default json: {type: object, closed: true, shape: Error}
POST /api/model/clear:
  name: {is: clear_model}
  in key: {enum: [admin]}
  in header Idempotency-Key: {type: string}
  out 200 json: {type: object, closed: true, shape: ModelChoice}
  out default json: {type: object, closed: true, shape: Error}
POST /api/model/test:
  name: {is: test_model}
  in key: {enum: [admin]}
  in header Idempotency-Key: {type: string}
  out 202 json: {type: object, closed: true, shape: Task}
  out default json: {type: object, closed: true, shape: Error}
POST /api/monitors/{monitor_id}:
  name: {is: change_monitor}
  in key: {enum: [admin]}
  in path monitor_id: {type: string, required: true, format: uuid}
  in header Idempotency-Key: {type: string}
  in json: {type: object, closed: true, shape: MonitorChange}
  out 200 json: {type: object, closed: true, shape: Monitor}
  out default json: {type: object, closed: true, shape: Error}
POST /api/monitors/{monitor_id}/analyze:
  name: {is: analyze_now}
  in key: {enum: [admin]}
  in path monitor_id: {type: string, required: true, format: uuid}
  in header Idempotency-Key: {type: string}
  in json: {type: object, closed: true, shape: Analyze}
  out 202 json: {type: object, closed: true, shape: Task}
  out default json: {type: object, closed: true, shape: Error}
POST /api/monitors/{monitor_id}/enable:
  name: {is: enable_monitor}
  in key: {enum: [admin]}
  in path monitor_id: {type: string, required: true, format: uuid}
  in header Idempotency-Key: {type: string}
  out 200 json: {type: object, closed: true, shape: Monitor}
  out default json: {type: object, closed: true, shape: Error}
POST /api/monitors/{monitor_id}/measurements:
  name: {is: define_measurement}
  in key: {enum: [admin]}
  in path monitor_id: {type: string, required: true, format: uuid}
  in header Idempotency-Key: {type: string}
  in json: {type: object, required: true, closed: true, shape: NewMeasurement}
  out 201 json: {type: object, closed: true, shape: TriedMeasurement}
  out default json: {type: object, closed: true, shape: Error}
POST /api/monitors/{monitor_id}/pause:
  name: {is: pause_monitor}
  in key: {enum: [admin]}
  in path monitor_id: {type: string, required: true, format: uuid}
  in header Idempotency-Key: {type: string}
  out 200 json: {type: object, closed: true, shape: Monitor}
  out default json: {type: object, closed: true, shape: Error}
POST /api/monitors/{monitor_id}/remove:
  name: {is: remove_monitor}
  in key: {enum: [admin]}
  in path monitor_id: {type: string, required: true, format: uuid}
  in header Idempotency-Key: {type: string}
  out 200 json: {type: object, closed: true, shape: Monitor}
  out default json: {type: object, closed: true, shape: Error}
POST /api/notification-channels:
  name: {is: add_channel}
  in key: {enum: [admin]}
  in header Idempotency-Key: {type: string}
  in json: {type: object, required: true, closed: true, shape: NewChannel}
  out 201 json: {type: object, closed: true, shape: Channel}
  out default json: {type: object, closed: true, shape: Error}
POST /api/notification-channels/{channel_id}/remove:
  name: {is: remove_channel}
  in key: {enum: [admin]}
  in path channel_id: {type: string, required: true, format: uuid}
  in header Idempotency-Key: {type: string}
  out 200 json: {type: object, closed: true, shape: Channel}
  out default json: {type: object, closed: true, shape: Error}
POST /api/notification-channels/{channel_id}/resend:
  name: {is: resend_alerts}
  in key: {enum: [admin]}
  in path channel_id: {type: string, required: true, format: uuid}
  in header Idempotency-Key: {type: string}
  in json: {type: object, closed: true, shape: Resend}
  out 200 json: {type: object, closed: true, shape: Channel}
  out default json: {type: object, closed: true, shape: Error}
POST /api/notification-channels/{channel_id}/test:
  name: {is: test_channel}
  in key: {enum: [admin]}
  in path channel_id: {type: string, required: true, format: uuid}
  in header Idempotency-Key: {type: string}
  out 200 json: {type: object, closed: true, shape: ChannelTest}
  out default json: {type: object, closed: true, shape: Error}
POST /api/projects:
  name: {is: add_project}
  in key: {enum: [admin]}
  in header Idempotency-Key: {type: string}
  in json: {type: object, closed: true, shape: NewProject}
  out 201 json: {type: object, closed: true, shape: Project}
  out default json: {type: object, closed: true, shape: Error}
POST /api/projects/{project_id}/agents:
  name: {is: add_agent}
  in key: {enum: [admin]}
  in path project_id: {type: string, required: true, format: uuid}
  in header Idempotency-Key: {type: string}
  in json: {type: object, required: true, closed: true, shape: NewAgent}
  out 201 json: {type: object, closed: true, shape: Agent}
  out default json: {type: object, closed: true, shape: Error}
POST /api/projects/{project_id}/assess:
  name: {is: assess_project}
  in key: {enum: [admin]}
  in path project_id: {type: string, required: true, format: uuid}
  in header Idempotency-Key: {type: string}
  in json: {type: object, closed: true, shape: Assess}
  out 202 json: {type: object, closed: true, shape: Task}
  out default json: {type: object, closed: true, shape: Error}
POST /api/projects/{project_id}/connections:
  name: {is: add_connection}
  in key: {enum: [admin]}
  in path project_id: {type: string, required: true, format: uuid}
  in header Idempotency-Key: {type: string}
  in json: {type: object, required: true, closed: true, shape: NewConnection}
  out 201 json: {type: object, closed: true, shape: Connection}
  out default json: {type: object, closed: true, shape: Error}
POST /api/projects/{project_id}/datasets:
  name: {is: add_dataset}
  in key: {enum: [admin]}
  in path project_id: {type: string, required: true, format: uuid}
  in header Idempotency-Key: {type: string}
  in form-data: {type: object, required: true, closed: true, shape: CaseFile}
  out 201 json: {type: object, closed: true, shape: Dataset}
  out default json: {type: object, closed: true, shape: Error}
POST /api/projects/{project_id}/detect:
  name: {is: detect_agents}
  in key: {enum: [admin]}
  in path project_id: {type: string, required: true, format: uuid}
  in header Idempotency-Key: {type: string}
  in json: {type: object, closed: true, shape: Start}
  out 202 json: {type: object, closed: true, shape: Task}
  out default json: {type: object, closed: true, shape: Error}
POST /api/projects/{project_id}/evidence:
  name: {is: set_evidence_budget}
  in key: {enum: [admin]}
  in path project_id: {type: string, required: true, format: uuid}
  in header Idempotency-Key: {type: string}
  in json: {type: object, required: true, closed: true, shape: Budget}
  out 200 json: {type: object, closed: true, shape: Evidence}
  out default json: {type: object, closed: true, shape: Error}
POST /api/projects/{project_id}/evidence/delete:
  name: {is: delete_evidence}
  in key: {enum: [admin]}
  in path project_id: {type: string, required: true, format: uuid}
  in header Idempotency-Key: {type: string}
  in json: {type: object, required: true, closed: true, shape: DeleteEvidence}
  out 200 json: {type: object, closed: true, shape: Deletion}
  out default json: {type: object, closed: true, shape: Error}
POST /api/projects/{project_id}/refresh:
  name: {is: refresh_project}
  in key: {enum: [admin]}
  in path project_id: {type: string, required: true, format: uuid}
  in header Idempotency-Key: {type: string}
  in json: {type: object, closed: true, shape: Refresh}
  out 202 json: {type: object, closed: true, shape: Task}
  out default json: {type: object, closed: true, shape: Error}
POST /api/projects/{project_id}/scores:
  name: {is: add_scores}
  in key: {enum: [admin, agent]}
  in path project_id: {type: string, required: true, format: uuid}
  in header Idempotency-Key: {type: string}
  in json: {type: object, required: true, closed: true, shape: Scores}
  out 200 json: {type: object, closed: true, shape: Outcome}
  out default json: {type: object, closed: true, shape: Error}
POST /api/projects/{project_id}/scores/one:
  name: {is: score_trace}
  in key: {enum: [admin]}
  in path project_id: {type: string, required: true, format: uuid}
  in header Idempotency-Key: {type: string}
  in json: {type: object, required: true, closed: true, shape: OneScore}
  out 200 json: {type: object, closed: true, shape: Trace}
  out default json: {type: object, closed: true, shape: Error}
POST /api/projects/{project_id}/secrets:
  name: {is: set_secrets}
  in key: {enum: [admin]}
  in path project_id: {type: string, required: true, format: uuid}
  in header Idempotency-Key: {type: string}
  in json: {type: object, required: true, closed: true, shape: SecretValues}
  out 200 json: {type: object, closed: true, shape: GrantedNames}
  out default json: {type: object, closed: true, shape: Error}
POST /api/projects/{project_id}/secrets/{name}/remove:
  name: {is: remove_secret}
  in key: {enum: [admin]}
  in path project_id: {type: string, required: true, format: uuid}
  in path name: {type: string, required: true, minLength: 1}
  in header Idempotency-Key: {type: string}
  out 200 json: {type: object, closed: true, shape: GrantedNames}
  out default json: {type: object, closed: true, shape: Error}
POST /api/projects/{project_id}/selectors/preview:
  name: {is: preview_selector}
  in key: {enum: [admin]}
  in path project_id: {type: string, required: true, format: uuid}
  in header Idempotency-Key: {type: string}
  in json: {type: object, closed: true, shape: Selector}
  out 200 json: {type: object, closed: true, shape: SelectorPreview}
  out default json: {type: object, closed: true, shape: Error}
POST /api/projects/{project_id}/traces/import:
  name: {is: import_traces}
  in key: {enum: [admin, agent]}
  in path project_id: {type: string, required: true, format: uuid}
  in header Idempotency-Key: {type: string}
  in form-data: {type: object, required: true, closed: true, shape: TraceFile}
  out 200 json: {type: object, closed: true, shape: TraceImport}
  out default json: {type: object, closed: true, shape: Error}
POST /api/prompts/{agent}:
  name: {is: add_prompt}
  in key: {enum: [admin]}
  in path agent: {type: string, required: true, minLength: 1}
  in header Idempotency-Key: {type: string}
  in json: {type: object, required: true, closed: true, shape: NewPrompt}
  out 201 json: {type: object, closed: true, shape: PromptVersion}
  out default json: {type: object, closed: true, shape: Error}
POST /api/prompts/{agent}/rollback:
  name: {is: roll_back_prompt}
  in key: {enum: [admin]}
  in path agent: {type: string, required: true, minLength: 1}
  in header Idempotency-Key: {type: string}
  in json: {type: object, closed: true, shape: Activation}
  out 200 json: {type: object, closed: true, shape: PromptVersion}
  out default json: {type: object, closed: true, shape: Error}
POST /api/prompts/{agent}/versions/{version}/activate:
  name: {is: activate_prompt}
  in key: {enum: [admin]}
  in path agent: {type: string, required: true, minLength: 1}
  in path version: {type: integer, required: true, minimum: 0, maximum: 2147483647}
  in header Idempotency-Key: {type: string}
  in json: {type: object, closed: true, shape: Activation}
  out 200 json: {type: object, closed: true, shape: PromptVersion}
  out default json: {type: object, closed: true, shape: Error}
POST /api/proposals/{proposal_id}/approve:
  name: {is: approve_proposal}
  in key: {enum: [admin]}
  in path proposal_id: {type: string, required: true, format: uuid}
  in header Idempotency-Key: {type: string}
  out 200 json: {type: object, closed: true, shape: Proposal}
  out default json: {type: object, closed: true, shape: Error}
POST /api/proposals/{proposal_id}/reject:
  name: {is: reject_proposal}
  in key: {enum: [admin]}
  in path proposal_id: {type: string, required: true, format: uuid}
  in header Idempotency-Key: {type: string}
  in json: {type: object, closed: true, shape: Rejection}
  out 200 json: {type: object, closed: true, shape: Proposal}
  out default json: {type: object, closed: true, shape: Error}
POST /api/public/otel/v1/traces:
  name: {is: receive_langfuse_traces}
  in header X-Ratchet-Project: {type: string}
  in x-protobuf: {}
  in json: {type: object}
  out 200 x-protobuf: {}
  out 200 json: {type: object}
  out default x-protobuf: {}
  out default json: {type: object}
POST /api/rollouts/{rollout_id}/review:
  name: {is: review_rollout}
  in key: {enum: [admin]}
  in path rollout_id: {type: string, required: true, format: uuid}
  in header Idempotency-Key: {type: string}
  in json: {type: object, required: true, closed: true, shape: RolloutReview}
  out 200 json: {type: object, closed: true, shape: GradedRun}
  out default json: {type: object, closed: true, shape: Error}
POST /api/setup/dismiss:
  name: {is: dismiss_setup}
  in key: {enum: [admin]}
  in header Idempotency-Key: {type: string}
  out 200 json: {type: object, closed: true, shape: Setup}
  out default json: {type: object, closed: true, shape: Error}
POST /api/sign-in-links:
  name: {is: create_sign_in_link}
  in key: {enum: [admin]}
  in header Idempotency-Key: {type: string}
  out 201 json: {type: object, closed: true, shape: SignInLink}
  out default json: {type: object, closed: true, shape: Error}
POST /api/tasks/{task_id}/answer:
  name: {is: answer_task}
  in key: {enum: [admin]}
  in path task_id: {type: string, required: true, format: uuid}
  in header Idempotency-Key: {type: string}
  in json: {type: object, required: true, closed: true, shape: Answer}
  out 200 json: {type: object, closed: true, shape: Task}
  out default json: {type: object, closed: true, shape: Error}
POST /api/tasks/{task_id}/cancel:
  name: {is: cancel_task}
  in key: {enum: [admin]}
  in path task_id: {type: string, required: true, format: uuid}
  in header Idempotency-Key: {type: string}
  out 200 json: {type: object, closed: true, shape: Task}
  out default json: {type: object, closed: true, shape: Error}
POST /api/tasks/{task_id}/discard:
  name: {is: discard_task}
  in key: {enum: [admin]}
  in path task_id: {type: string, required: true, format: uuid}
  in header Idempotency-Key: {type: string}
  out 200 json: {type: object, closed: true, shape: Task}
  out default json: {type: object, closed: true, shape: Error}
POST /api/tasks/{task_id}/pause:
  name: {is: pause_task}
  in key: {enum: [admin]}
  in path task_id: {type: string, required: true, format: uuid}
  in header Idempotency-Key: {type: string}
  out 200 json: {type: object, closed: true, shape: Task}
  out default json: {type: object, closed: true, shape: Error}
POST /api/tasks/{task_id}/resume:
  name: {is: resume_task}
  in key: {enum: [admin]}
  in path task_id: {type: string, required: true, format: uuid}
  in header Idempotency-Key: {type: string}
  out 200 json: {type: object, closed: true, shape: Task}
  out default json: {type: object, closed: true, shape: Error}
POST /v1/logs:
  name: {is: receive_logs}
  in header X-Ratchet-Project: {type: string}
  in x-protobuf: {}
  in json: {type: object}
  out 200 x-protobuf: {}
  out 200 json: {type: object}
  out default x-protobuf: {}
  out default json: {type: object}
POST /v1/traces:
  name: {is: receive_traces}
  in header X-Ratchet-Project: {type: string}
  in x-protobuf: {}
  in json: {type: object}
  out 200 x-protobuf: {}
  out 200 json: {type: object}
  out default x-protobuf: {}
  out default json: {type: object}
errors:
  out ratchet_error: {is: 422}
  out invalid_input: {is: 422}
  out too_large: {is: 413}
  out not_found: {is: 404}
  out conflict: {is: 409}
  out unauthenticated: {is: 401}
  out forbidden: {is: 403}
  out unavailable: {is: 503}
  out billing_refused: {is: 422}
  out ambiguous_columns: {is: 422}
  out evidence_budget_full: {is: 503}
  out stale: {is: 409}
  out unconfirmed: {is: 503}
