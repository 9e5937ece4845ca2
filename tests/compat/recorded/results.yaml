# Written by `python -m tests.compat.snapshots`.
assess:
  out result: {type: object, shape: AssessResult}
cycle:
  out result: {type: object, shape: CycleResult}
detect:
  out result: {type: object, shape: DetectResult}
draft_cases:
  out result: {type: object, shape: DraftCasesResult}
evaluate:
  out result: {type: object, shape: EvaluateResult}
fix:
  out result: {type: object, shape: FixResult}
housekeeping:
  out result: {type: object, shape: HousekeepingResult}
model_test:
  out result: {type: object, shape: ModelTestResult}
notify:
  out result: {type: object, shape: NotifyResult}
observe:
  out result: {type: object, shape: ObserveResult}
optimize:
  out result: {type: object, shape: GoResult}
proposal_trial:
  out result: {type: object, shape: ProposalTrialResult}
pull:
  out result: {type: object, shape: PullResult}
pull_request:
  out result: {type: object, shape: PullRequestResult}
score_production:
  out result: {type: object, shape: ScoreProductionResult}
