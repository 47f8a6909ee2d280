name: thresholdtrace gate
description: Blocks a confidence threshold that is not shown to meet a policy fixed beforehand.

inputs:
  config:
    description: The project file. The default is thresholdtrace.yaml.
    required: false
  base:
    description: The revision in use. The default is the tip of the pull request's target branch.
    required: false
  accept:
    description: Gates, one a line, that the change's own definition is to judge, or that may go.
    required: false
  comment:
    description: Keep one comment on the pull request up to date. It needs pull-requests write.
    default: "false"
  token:
    description: The token that writes the comment.
    default: ${{ github.token }}
  artifact:
    description: Keep the JSON result, which lists records' ids, and the reports as an artifact.
    default: "true"
  cache:
    description: Cache the installation.
    default: "true"
  options:
    description: More arguments of the command, one a line, as --name=value with no quotes.
    required: false
  records:
    description: For one gate with no project file, the file of scored, labelled records.
    required: false
  threshold:
    description: With records, the threshold to ship. Put it in quotes.
    required: false
  policy:
    description: With records, the policy file, in YAML or JSON.
    required: false
  baseline-threshold:
    description: With records, the threshold in use now. Put it in quotes.
    required: false

outputs:
  verdict:
    description: pass, fail or inconclusive; error after bad input.
    value: ${{ steps.gate.outputs.verdict }}
  passed:
    description: true or false.
    value: ${{ steps.gate.outputs.passed }}
  coverage:
    description: The share of records answered at the threshold; empty with several gates.
    value: ${{ steps.gate.outputs.coverage }}
  error-rate:
    description: The error rate at the threshold; empty when it is undefined, or with several gates.
    value: ${{ steps.gate.outputs.error-rate }}
  reports:
    description: A folder that holds gate.json, gate.md and gate.xml (JUnit).
    value: ${{ steps.gate.outputs.reports }}
  artifact:
    description: The name of the artifact, which differs for each use of this action.
    value: ${{ steps.gate.outputs.artifact }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@5fda3b95a4ea91299a34e894583c3862153e4b97 # v7
      with:
        python-version: "3.15"
        update-environment: false # the job's later steps keep their own Python

    - id: prepare
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      # -I keeps the caller's own modules from shadowing ours.
      run: |
        # In a container or on a self-hosted runner, this Python cannot find its library unaided.
        export LD_LIBRARY_PATH="${PYTHON%/bin/*}/lib${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}"
        key=$("$PYTHON" -I -c '
        import hashlib, platform, sys
        facts = sys.version, sys.executable, platform.machine(), platform.libc_ver(), sys.argv
        print(hashlib.sha256(repr((facts, sys.stdin.read())).encode()).hexdigest()[:24])
        ' "$RUNNER_TEMP" < "$GITHUB_ACTION_PATH/requirements.txt")
        {
          echo "libraries=$LD_LIBRARY_PATH"
          echo "key=thresholdtrace-$key"
          echo "venv=$RUNNER_TEMP/thresholdtrace-$key"
        } >> "$GITHUB_OUTPUT"

    - id: restore
      if: ${{ inputs.cache == 'true' }}
      uses: actions/cache/restore@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
      with:
        key: ${{ steps.prepare.outputs.key }}
        path: ${{ steps.prepare.outputs.venv }}

    - id: install
      if: ${{ steps.restore.outputs.cache-hit != 'true' }}
      shell: bash
      env:
        LD_LIBRARY_PATH: ${{ steps.prepare.outputs.libraries }}
        PYTHON: ${{ steps.python.outputs.python-path }}
        VENV: ${{ steps.prepare.outputs.venv }}
      run: |
        "$PYTHON" -I -m venv "$VENV"
        "$VENV/bin/python" -I -m pip install --quiet --no-deps \
          --disable-pip-version-check --requirement "$GITHUB_ACTION_PATH/requirements.txt"

    # Saved at once: actions/cache itself would save nothing when the gate blocks.
    - id: save
      if: ${{ inputs.cache == 'true' && steps.restore.outputs.cache-hit != 'true' }}
      uses: actions/cache/save@55cc8345863c7cc4c66a329aec7e433d2d1c52a9 # v6.1.0
      with:
        key: ${{ steps.prepare.outputs.key }}
        path: ${{ steps.prepare.outputs.venv }}

    - id: gate
      shell: bash
      env:
        LD_LIBRARY_PATH: ${{ steps.prepare.outputs.libraries }}
        VENV: ${{ steps.prepare.outputs.venv }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_BASE: ${{ inputs.base }}
        INPUT_ACCEPT: ${{ inputs.accept }}
        INPUT_OPTIONS: ${{ inputs.options }}
        INPUT_RECORDS: ${{ inputs.records }}
        INPUT_THRESHOLD: ${{ inputs.threshold }}
        INPUT_POLICY: ${{ inputs.policy }}
        INPUT_BASELINE_THRESHOLD: ${{ inputs.baseline-threshold }}
      run: |
        "$VENV/bin/python" -I "$GITHUB_ACTION_PATH/pipelines/github_action.py"

    - id: comment
      if: ${{ !cancelled() && inputs.comment == 'true' && steps.gate.outputs.reports != '' }}
      shell: bash
      env:
        LD_LIBRARY_PATH: ${{ steps.prepare.outputs.libraries }}
        PYTHON: ${{ steps.python.outputs.python-path }}
        GATE_COMMENT_TOKEN: ${{ inputs.token }}
        # Everything that tells two gates apart, or one's pass would overwrite the other's failure.
        COMMENT_KEY: |
          workflow ${{ github.workflow }} ${{ github.workflow_ref }}
          job ${{ github.job }} ${{ toJSON(matrix) }}
          config ${{ inputs.config }}
          base ${{ inputs.base }}
          records ${{ inputs.records }}
          policy ${{ inputs.policy }}
          threshold ${{ inputs.threshold }}
          baseline-threshold ${{ inputs.baseline-threshold }}
          options ${{ inputs.options }}
        REPORTS: ${{ steps.gate.outputs.reports }}
      run: |
        "$PYTHON" -I "$GITHUB_ACTION_PATH/pipelines/comment.py" github "$REPORTS/gate.md"

    - id: keep
      if: ${{ !cancelled() && inputs.artifact == 'true' && steps.gate.outputs.reports != '' }}
      continue-on-error: true # full storage, or a server with no artifacts, changes no verdict
      uses: actions/upload-artifact@043fb46d1a93c77aae656e7c1c64a875d1fc6a0a # v7.0.1
      with:
        name: ${{ steps.gate.outputs.artifact }}
        path: ${{ steps.gate.outputs.reports }}
