defaults:
  records: project-0.2/results.csv
  score: conf (self)
  group: Lang
  policy: project-0.2/policy.yaml
gates:
  number:
    threshold: 0.8
    baseline_threshold: 0.7
    where: {model: large}
    policy: {min_coverage: 0.2, max_error_rate: 0.5, max_error_increase: 0, observed_only: true}
  by language:
    threshold: project-0.2/assistant.yaml#/models/large/thresholds
