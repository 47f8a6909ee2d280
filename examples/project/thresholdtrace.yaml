gates:
  assistant:
    records: eval/results.csv
    score: conf (self)
    correct: grade=right
    threshold: config/assistant.yaml#/answering/min_confidence
    policy: {min_coverage: 0.4, max_error_rate: 0.1, max_error_increase: 0.01}
