# Copy to .github/workflows/, and fill in YOUR_ORG and YOUR_COMMIT. It runs thresholdtrace.yaml.
name: Threshold gate

on:
  pull_request:
    types: [opened, synchronize, reopened, edited] # edited: the target branch may have changed
  merge_group:

permissions:
  contents: read
  pull-requests: write # for the comment

concurrency: # so that an older run cannot overwrite a newer one's comment
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
      - uses: YOUR_ORG/thresholdtrace@YOUR_COMMIT
        with:
          comment: true
