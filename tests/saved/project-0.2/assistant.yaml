shared: &shared
  default: 0.8
models:
  large:
    thresholds:
      <<: *shared
      no: 0.9
      fi: off
