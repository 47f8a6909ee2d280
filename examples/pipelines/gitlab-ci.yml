# Copy into .gitlab-ci.yml, and fill in the two YOUR_ variables. It runs thresholdtrace.yaml.

# Without these rules the gate would get a pipeline to itself, that pipeline alone would decide
# the merge, and your own failing tests would stop blocking it.
workflow:
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
    - if: $CI_COMMIT_BRANCH && $CI_OPEN_MERGE_REQUESTS && $CI_PIPELINE_SOURCE == "push"
      when: never
    - when: always

threshold-gate:
  image: python:3.15 # not -slim, which has no git
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  variables:
    GATE_GIT_URL: YOUR_GIT_URL_OF_THRESHOLDTRACE
    GATE_GIT_COMMIT: YOUR_COMMIT
    GATE_CHECKOUT: /tmp/thresholdtrace-$CI_JOB_ID
    PIP_CACHE_DIR: $CI_PROJECT_DIR/.thresholdtrace-cache
  cache:
    key: thresholdtrace-$GATE_GIT_COMMIT
    paths: [.thresholdtrace-cache]
    when: always
  before_script:
    - rm -rf gate-reports # a change could bring reports of its own,
    - git ls-files -z .thresholdtrace-cache | xargs -0 rm -f # or packages
    - git clone --quiet "$GATE_GIT_URL" "$GATE_CHECKOUT"
    - git -C "$GATE_CHECKOUT" checkout --quiet "$GATE_GIT_COMMIT"
    - pip install --quiet --requirement "$GATE_CHECKOUT/requirements.txt" "$GATE_CHECKOUT"
  script:
    # In a fork's pipeline, origin is the fork, whose branches the change's author controls.
    - target=origin
    - test "$CI_PROJECT_ID" = "$CI_MERGE_REQUEST_PROJECT_ID" || target="$CI_MERGE_REQUEST_PROJECT_URL.git"
    - branch="$CI_MERGE_REQUEST_TARGET_BRANCH_NAME"
    - git fetch --quiet --no-tags --depth=1 "$target" "+refs/heads/$branch:refs/remotes/target/$branch"
    - >-
      thresholdtrace check --base="refs/remotes/target/$branch"
      --report=gate-reports/gate.json --report=gate-reports/gate.md --report=gate-reports/gate.xml
  after_script:
    # One comment, kept up to date, if the variable GATE_COMMENT_TOKEN is set.
    - python -I "$GATE_CHECKOUT/pipelines/comment.py" gitlab gate-reports/gate.md
  artifacts:
    when: always # a blocked change is the one whose report is wanted
    paths: [gate-reports]
    reports:
      junit: gate-reports/gate.xml
