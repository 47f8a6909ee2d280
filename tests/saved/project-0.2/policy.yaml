min_coverage: 0.2
max_error_rate: 0.1
observed_only: true
