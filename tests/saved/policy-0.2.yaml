min_coverage: 0.2
max_error_rate: 0.5
max_error_increase: 0.1
confidence: 0.9
single_look: true
per_group: [max_error_rate]
fingerprint: sha256:0cd9958b9e68813eb97bf952efa248238b3ed2d69e17e26663773a6e9c20b8f0
