# Written by `python -m tests.compat.snapshots`.
assess:
  out result: {type: object}
cycle:
  out result: {type: object}
detect:
  out result: {type: object, shape: DetectResult}
draft_cases:
  out result: {type: object}
evaluate:
  out result: {type: object}
fix:
  out result: {type: object}
housekeeping:
  out result: {type: object, shape: HousekeepingResult}
model_test:
  out result: {type: object}
notify:
  out result: {type: object}
observe:
  out result: {type: object}
optimize:
  out result: {type: object}
proposal_trial:
  out result: {type: object}
pull:
  out result: {type: object}
