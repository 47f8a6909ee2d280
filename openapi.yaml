# Generated from the schemas by `make openapi`.
openapi: 3.1.0
info:
  title: thresholdtrace
  version: 0.2.0
  description: 'Raising a confidence threshold can raise the error rate. These operations show which records
    a change removes and why the rate moves, and block bad changes. An undefined rate is null. Ignore
    result fields and codes that you do not know. A request''s body may be sent with `Content-Encoding:
    gzip`.'
servers:
- url: .
  description: Relative to this document, so any prefix works.
paths:
  /trace:
    post:
      operationId: trace
      summary: Show which records each threshold change moves, and why the error rate changes.
      security:
      - {}
      - token: []
      parameters:
      - name: format
        in: query
        schema:
          type: string
          enum:
          - text
          - json
          - markdown
          - html
          - csv
          default: json
        description: The response format. It never changes the status.
      - $ref: '#/components/parameters/RequestId'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/TraceRequest'
            example:
              thresholds:
              - 0.8
              - 0.9
              records:
              - id: K1
                score: 0.95
                correct: true
              - id: K2
                score: 0.9
                correct: false
              - id: K3
                score: 0.85
                correct: true
              - id: K4
                score: 0.8
                correct: true
              - id: K5
                score: 0.75
                correct: false
              - id: K6
                score: 0.7
                correct: true
              - id: K7
                score: 0.65
                correct: false
              - id: K8
                score: 0.6
                correct: true
          multipart/form-data:
            schema:
              $ref: '#/components/schemas/TraceUpload'
            encoding:
              records:
                style: form
                explode: true
              probabilities:
                style: form
                explode: true
              logits:
                style: form
                explode: true
              id:
                style: form
                explode: true
              ignore_columns:
                style: form
                explode: true
              where:
                style: form
                explode: true
              treat:
                style: form
                explode: true
      responses:
        '200':
          description: The result.
          headers:
            X-Request-ID:
              $ref: '#/components/headers/RequestId'
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/TraceResult'
              example:
                transitions:
                - before:
                    threshold: 0.8
                    count: 4
                    correct: 3
                    wrong: 1
                    error_rate: 0.25
                    coverage: 0.5
                  after:
                    threshold: 0.9
                    count: 2
                    correct: 1
                    wrong: 1
                    error_rate: 0.5
                    coverage: 0.25
                  kept:
                    count: 2
                    correct: 1
                    wrong: 1
                    error_rate: 0.5
                    ids:
                    - K1
                    - K2
                    wrong_ids:
                    - K2
                  removed:
                    count: 2
                    correct: 2
                    wrong: 0
                    error_rate: 0.0
                    ids:
                    - K3
                    - K4
                    wrong_ids: []
                  added:
                    count: 0
                    correct: 0
                    wrong: 0
                    error_rate: null
                    ids: []
                    wrong_ids: []
                  error_rate_change: 0.25
                  direction: rises
                  reason: removed_cleaner
                  removal_effect: 0.25
                  addition_effect: 0.0
                  explanation: Moving the threshold from 0.8 to 0.9 removes 2 answers. The removed group,
                    with 0 of 2 wrong (0%), is cleaner than the starting set, with 1 of 4 wrong (25%).
                    So the error rate rises from 25% to 50% (1 of 2 wrong). No answer changed, only which
                    ones are given.
                rule: '>='
                dataset:
                  records: 8
                  unscored: 0
                  unlabelled: 0
                  min_score: 0.6
                  max_score: 0.95
                  fingerprint: sha256:e92432aec9ef78b97c1b4de148bd84c49c6f66eddbcbd994e497880d164bc0c0
                source: null
                notices: []
                operation: trace
                request:
                  rule: '>='
                  audited_at_random: false
                  thresholds:
                  - 0.8
                  - 0.9
                  baseline_threshold: null
                  list_ids: all
                version: 0.2.0
            text/plain:
              schema:
                type: string
            text/markdown:
              schema:
                type: string
            text/html:
              schema:
                type: string
            text/csv:
              schema:
                type: string
        '400':
          $ref: '#/components/responses/Refused400'
        '401':
          $ref: '#/components/responses/Refused401'
        '408':
          $ref: '#/components/responses/Refused408'
        '413':
          $ref: '#/components/responses/Refused413'
        '415':
          $ref: '#/components/responses/Refused415'
        '422':
          $ref: '#/components/responses/Refused422'
        '431':
          $ref: '#/components/responses/Refused431'
        '500':
          $ref: '#/components/responses/Refused500'
        '503':
          $ref: '#/components/responses/Refused503'
  /gate:
    post:
      operationId: gate
      summary: Decide whether a threshold, or a new version, may ship under a policy fixed beforehand.
      security:
      - {}
      - token: []
      parameters:
      - name: format
        in: query
        schema:
          type: string
          enum:
          - text
          - json
          - markdown
          - html
          - junit
          - csv
          default: json
        description: The response format. It never changes the status.
      - name: fail_status
        in: query
        schema:
          type: string
          enum:
          - '200'
          - '409'
          default: '409'
        description: The status for a verdict other than pass. Use 200 if you read `passed`.
      - $ref: '#/components/parameters/RequestId'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/GateRequest'
            example:
              threshold: 0.8
              baseline_threshold: 0.6
              policy:
                min_coverage: 0.4
                max_error_rate: 0.3
                observed_only: true
              records:
              - id: K1
                score: 0.95
                correct: true
              - id: K2
                score: 0.9
                correct: false
              - id: K3
                score: 0.85
                correct: true
              - id: K4
                score: 0.8
                correct: true
              - id: K5
                score: 0.75
                correct: false
              - id: K6
                score: 0.7
                correct: true
              - id: K7
                score: 0.65
                correct: false
              - id: K8
                score: 0.6
                correct: true
          multipart/form-data:
            schema:
              $ref: '#/components/schemas/GateUpload'
            encoding:
              records:
                style: form
                explode: true
              baseline_records:
                style: form
                explode: true
              probabilities:
                style: form
                explode: true
              logits:
                style: form
                explode: true
              id:
                style: form
                explode: true
              ignore_columns:
                style: form
                explode: true
              where:
                style: form
                explode: true
              treat:
                style: form
                explode: true
              baseline_probabilities:
                style: form
                explode: true
              baseline_logits:
                style: form
                explode: true
              baseline_where:
                style: form
                explode: true
      responses:
        '200':
          description: A pass.
          headers:
            X-Request-ID:
              $ref: '#/components/headers/RequestId'
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/GateResult'
              example:
                passed: true
                verdict: pass
                explanation: 'Evaluated on the observed figures, with no bounds: the verdict is for these
                  records only.'
                policy:
                  min_coverage: 0.4
                  max_error_rate: 0.3
                  confidence: 0.95
                  observed_only: true
                  single_look: false
                  per_group: false
                selection:
                  threshold: 0.8
                  count: 4
                  correct: 3
                  wrong: 1
                  error_rate: 0.25
                  coverage: 0.5
                checks:
                - name: min_coverage
                  scope: all
                  group: null
                  limit: 0.4
                  observed: 0.5
                  lower: null
                  upper: null
                  verdict: pass
                  records_needed: null
                  labels_needed: null
                  effective_count: null
                  explanation: The coverage is 50% (4 answered of 8 records), which meets the minimum
                    of 40%.
                - name: max_error_rate
                  scope: all
                  group: null
                  limit: 0.3
                  observed: 0.25
                  lower: null
                  upper: null
                  verdict: pass
                  records_needed: null
                  labels_needed: null
                  effective_count: null
                  explanation: The error rate is 25% (1 wrong of 4 answers), which meets the maximum of
                    30%.
                transition:
                  before:
                    threshold: 0.6
                    count: 8
                    correct: 5
                    wrong: 3
                    error_rate: 0.375
                    coverage: 1.0
                  after:
                    threshold: 0.8
                    count: 4
                    correct: 3
                    wrong: 1
                    error_rate: 0.25
                    coverage: 0.5
                  kept:
                    count: 4
                    correct: 3
                    wrong: 1
                    error_rate: 0.25
                  removed:
                    count: 4
                    correct: 2
                    wrong: 2
                    error_rate: 0.5
                    ids:
                    - K5
                    - K6
                    - K7
                    - K8
                    wrong_ids:
                    - K5
                    - K7
                  added:
                    count: 0
                    correct: 0
                    wrong: 0
                    error_rate: null
                    ids: []
                    wrong_ids: []
                  error_rate_change: -0.125
                  direction: falls
                  reason: removed_dirtier
                  removal_effect: -0.125
                  addition_effect: 0.0
                  explanation: Moving the threshold from 0.6 to 0.8 removes 4 answers. The removed group,
                    with 2 of 4 wrong (50%), is dirtier than the starting set, with 3 of 8 wrong (37.5%).
                    So the error rate falls from 37.5% to 25% (1 of 4 wrong). No answer changed, only
                    which ones are given.
                rule: '>='
                dataset:
                  records: 8
                  unscored: 0
                  unlabelled: 0
                  min_score: 0.6
                  max_score: 0.95
                  fingerprint: sha256:e92432aec9ef78b97c1b4de148bd84c49c6f66eddbcbd994e497880d164bc0c0
                source: null
                notices: []
                operation: gate
                request:
                  rule: '>='
                  audited_at_random: false
                  threshold: 0.8
                  baseline_threshold: 0.6
                  policy:
                    min_coverage: 0.4
                    max_error_rate: 0.3
                    confidence: 0.95
                    observed_only: true
                    single_look: false
                    per_group: false
                  unmatched: refuse
                  list_ids: moved
                version: 0.2.0
            text/plain:
              schema:
                type: string
            text/markdown:
              schema:
                type: string
            text/html:
              schema:
                type: string
            application/xml:
              schema:
                type: string
            text/csv:
              schema:
                type: string
        '400':
          $ref: '#/components/responses/Refused400'
        '401':
          $ref: '#/components/responses/Refused401'
        '408':
          $ref: '#/components/responses/Refused408'
        '409':
          description: 'A fail, or inconclusive: the same document.'
          headers:
            X-Request-ID:
              $ref: '#/components/headers/RequestId'
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/GateResult'
            text/plain:
              schema:
                type: string
            text/markdown:
              schema:
                type: string
            text/html:
              schema:
                type: string
            application/xml:
              schema:
                type: string
            text/csv:
              schema:
                type: string
        '413':
          $ref: '#/components/responses/Refused413'
        '415':
          $ref: '#/components/responses/Refused415'
        '422':
          $ref: '#/components/responses/Refused422'
        '431':
          $ref: '#/components/responses/Refused431'
        '500':
          $ref: '#/components/responses/Refused500'
        '503':
          $ref: '#/components/responses/Refused503'
  /compare:
    post:
      operationId: compare
      summary: Compare a new version of a model with the one in use, on the same questions.
      security:
      - {}
      - token: []
      parameters:
      - name: format
        in: query
        schema:
          type: string
          enum:
          - text
          - json
          - markdown
          - html
          - csv
          default: json
        description: The response format. It never changes the status.
      - $ref: '#/components/parameters/RequestId'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/CompareRequest'
            example:
              baseline_records:
              - id: K1
                score: 10
                correct: true
              - id: K2
                score: 20
                correct: true
              - id: K3
                score: 30
                correct: false
              - id: K4
                score: 40
                correct: true
              - id: K5
                score: 50
                correct: false
              - id: K6
                score: 60
                correct: true
              - id: K7
                score: 70
                correct: true
              - id: K8
                score: 80
                correct: false
              baseline_threshold: 30
              records:
              - id: K1
                score: 0.95
                correct: true
              - id: K2
                score: 0.9
                correct: false
              - id: K3
                score: 0.85
                correct: true
              - id: K4
                score: 0.8
                correct: true
              - id: K5
                score: 0.75
                correct: false
              - id: K6
                score: 0.7
                correct: true
              - id: K7
                score: 0.65
                correct: false
              - id: K8
                score: 0.6
                correct: true
          multipart/form-data:
            schema:
              $ref: '#/components/schemas/CompareUpload'
            encoding:
              records:
                style: form
                explode: true
              baseline_records:
                style: form
                explode: true
              probabilities:
                style: form
                explode: true
              logits:
                style: form
                explode: true
              id:
                style: form
                explode: true
              ignore_columns:
                style: form
                explode: true
              where:
                style: form
                explode: true
              treat:
                style: form
                explode: true
              baseline_probabilities:
                style: form
                explode: true
              baseline_logits:
                style: form
                explode: true
              baseline_where:
                style: form
                explode: true
      responses:
        '200':
          description: The result.
          headers:
            X-Request-ID:
              $ref: '#/components/headers/RequestId'
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/CompareResult'
              example:
                transition:
                  before:
                    threshold: 30.0
                    count: 6
                    correct: 3
                    wrong: 3
                    error_rate: 0.5
                    coverage: 0.75
                  after:
                    threshold: 0.7
                    count: 6
                    correct: 4
                    wrong: 2
                    error_rate: 0.333333
                    coverage: 0.75
                  kept:
                    count: 4
                    correct: 3
                    wrong: 1
                    error_rate: 0.25
                  removed:
                    count: 2
                    correct: 1
                    wrong: 1
                    error_rate: 0.5
                    ids:
                    - K7
                    - K8
                    wrong_ids:
                    - K8
                  added:
                    count: 2
                    correct: 1
                    wrong: 1
                    error_rate: 0.5
                    ids:
                    - K1
                    - K2
                    wrong_ids:
                    - K2
                  error_rate_change: -0.166667
                  direction: falls
                  reason: answers_changed
                  removal_effect: 0.0
                  addition_effect: 0.083333
                  explanation: Moving from the version in use at 30.0 to the new version at 0.7 removes
                    2 answers and adds 2. The removed, with 1 of 2 wrong (50%), are as often wrong as
                    the starting set (50%), which leaves the kept at 50%. Of the 4 that both versions
                    answer, 1 went from wrong to right and 0 from right to wrong, which leaves them at
                    25%. The added, with 1 of 2 wrong (50%), are dirtier than the kept. So the error rate
                    falls from 50% to 33.33% (2 of 6 wrong).
                  fixed:
                    count: 1
                    ids:
                    - K3
                  broken:
                    count: 0
                    ids: []
                  answer_effect: -0.25
                lower: -1.0
                upper: 1.0
                same_coverage:
                  threshold: 0.7
                  count: 6
                  correct: 4
                  wrong: 2
                  error_rate: 0.333333
                  coverage: 0.75
                same_error_rate:
                  threshold: 0.6
                  count: 8
                  correct: 5
                  wrong: 3
                  error_rate: 0.375
                  coverage: 1.0
                unmatched:
                  baseline_only: 0
                  new_only: 0
                baseline_dataset:
                  records: 8
                  unscored: 0
                  unlabelled: 0
                  min_score: 10.0
                  max_score: 80.0
                  fingerprint: sha256:39b5f524dd88c7cea15f64904a6dcf1fb22b69a92d348470b065ea65fceb473f
                baseline_source: null
                rule: '>='
                dataset:
                  records: 8
                  unscored: 0
                  unlabelled: 0
                  min_score: 0.6
                  max_score: 0.95
                  fingerprint: sha256:e92432aec9ef78b97c1b4de148bd84c49c6f66eddbcbd994e497880d164bc0c0
                source: null
                notices: []
                operation: compare
                request:
                  rule: '>='
                  audited_at_random: false
                  baseline_threshold: 30.0
                  threshold: 0.7
                  unmatched: refuse
                  list_ids: moved
                  confidence: 0.95
                version: 0.2.0
            text/plain:
              schema:
                type: string
            text/markdown:
              schema:
                type: string
            text/html:
              schema:
                type: string
            text/csv:
              schema:
                type: string
        '400':
          $ref: '#/components/responses/Refused400'
        '401':
          $ref: '#/components/responses/Refused401'
        '408':
          $ref: '#/components/responses/Refused408'
        '413':
          $ref: '#/components/responses/Refused413'
        '415':
          $ref: '#/components/responses/Refused415'
        '422':
          $ref: '#/components/responses/Refused422'
        '431':
          $ref: '#/components/responses/Refused431'
        '500':
          $ref: '#/components/responses/Refused500'
        '503':
          $ref: '#/components/responses/Refused503'
  /curve:
    post:
      operationId: curve
      summary: Show how the observed error rate moves over all thresholds.
      security:
      - {}
      - token: []
      parameters:
      - name: format
        in: query
        schema:
          type: string
          enum:
          - text
          - json
          - markdown
          - html
          default: json
        description: The response format. It never changes the status.
      - $ref: '#/components/parameters/RequestId'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/CurveRequest'
            example:
              max_points: 3
              error_rates:
              - 0.25
              records:
              - id: K1
                score: 0.95
                correct: true
              - id: K2
                score: 0.9
                correct: false
              - id: K3
                score: 0.85
                correct: true
              - id: K4
                score: 0.8
                correct: true
              - id: K5
                score: 0.75
                correct: false
              - id: K6
                score: 0.7
                correct: true
              - id: K7
                score: 0.65
                correct: false
              - id: K8
                score: 0.6
                correct: true
          multipart/form-data:
            schema:
              $ref: '#/components/schemas/CurveUpload'
            encoding:
              records:
                style: form
                explode: true
              probabilities:
                style: form
                explode: true
              logits:
                style: form
                explode: true
              id:
                style: form
                explode: true
              ignore_columns:
                style: form
                explode: true
              where:
                style: form
                explode: true
              treat:
                style: form
                explode: true
      responses:
        '200':
          description: The result.
          headers:
            X-Request-ID:
              $ref: '#/components/headers/RequestId'
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/CurveResult'
              example:
                points:
                - threshold: 0.95
                  count: 1
                  correct: 1
                  wrong: 0
                  error_rate: 0.0
                  coverage: 0.125
                - threshold: 0.8
                  count: 4
                  correct: 3
                  wrong: 1
                  error_rate: 0.25
                  coverage: 0.5
                - threshold: 0.6
                  count: 8
                  correct: 5
                  wrong: 3
                  error_rate: 0.375
                  coverage: 1.0
                worst_reversal:
                  before:
                    threshold: 0.8
                    count: 4
                    correct: 3
                    wrong: 1
                    error_rate: 0.25
                    coverage: 0.5
                  after:
                    threshold: 0.9
                    count: 2
                    correct: 1
                    wrong: 1
                    error_rate: 0.5
                    coverage: 0.25
                  kept:
                    count: 2
                    correct: 1
                    wrong: 1
                    error_rate: 0.5
                  removed:
                    count: 2
                    correct: 2
                    wrong: 0
                    error_rate: 0.0
                  added:
                    count: 0
                    correct: 0
                    wrong: 0
                    error_rate: null
                  error_rate_change: 0.25
                  direction: rises
                  reason: removed_cleaner
                  removal_effect: 0.25
                  addition_effect: 0.0
                  explanation: Moving the threshold from 0.8 to 0.9 removes 2 answers. The removed group,
                    with 0 of 2 wrong (0%), is cleaner than the starting set, with 1 of 4 wrong (25%).
                    So the error rate rises from 25% to 50% (1 of 2 wrong). No answer changed, only which
                    ones are given.
                coverage_at_error_rate:
                - target: 0.25
                  selection:
                    threshold: 0.8
                    count: 4
                    correct: 3
                    wrong: 1
                    error_rate: 0.25
                    coverage: 0.5
                error_rate_at_coverage: []
                aurc: 0.32753
                excess_aurc: 0.224107
                augrc: 0.179688
                auroc: 0.533333
                rule: '>='
                dataset:
                  records: 8
                  unscored: 0
                  unlabelled: 0
                  min_score: 0.6
                  max_score: 0.95
                  fingerprint: sha256:e92432aec9ef78b97c1b4de148bd84c49c6f66eddbcbd994e497880d164bc0c0
                source: null
                notices: []
                operation: curve
                request:
                  rule: '>='
                  audited_at_random: false
                  max_points: 3
                  error_rates:
                  - 0.25
                  coverages: []
                  min_coverage: 0.05
                version: 0.2.0
            text/plain:
              schema:
                type: string
            text/markdown:
              schema:
                type: string
            text/html:
              schema:
                type: string
        '400':
          $ref: '#/components/responses/Refused400'
        '401':
          $ref: '#/components/responses/Refused401'
        '408':
          $ref: '#/components/responses/Refused408'
        '413':
          $ref: '#/components/responses/Refused413'
        '415':
          $ref: '#/components/responses/Refused415'
        '422':
          $ref: '#/components/responses/Refused422'
        '431':
          $ref: '#/components/responses/Refused431'
        '500':
          $ref: '#/components/responses/Refused500'
        '503':
          $ref: '#/components/responses/Refused503'
  /certify:
    post:
      operationId: certify
      summary: Find the threshold, or the table, that answers most while an error rate is guaranteed.
      security:
      - {}
      - token: []
      parameters:
      - name: format
        in: query
        schema:
          type: string
          enum:
          - text
          - json
          - markdown
          - html
          - junit
          default: json
        description: The response format. It never changes the status.
      - name: fail_status
        in: query
        schema:
          type: string
          enum:
          - '200'
          - '409'
          default: '409'
        description: The status for a verdict other than pass. Use 200 if you read `passed`.
      - $ref: '#/components/parameters/RequestId'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/CertifyRequest'
            example:
              max_error_rate: 0.8
              candidates:
              - 0.6
              single_look: true
              records:
              - id: K1
                score: 0.95
                correct: true
              - id: K2
                score: 0.9
                correct: false
              - id: K3
                score: 0.85
                correct: true
              - id: K4
                score: 0.8
                correct: true
              - id: K5
                score: 0.75
                correct: false
              - id: K6
                score: 0.7
                correct: true
              - id: K7
                score: 0.65
                correct: false
              - id: K8
                score: 0.6
                correct: true
          multipart/form-data:
            schema:
              $ref: '#/components/schemas/CertifyUpload'
            encoding:
              records:
                style: form
                explode: true
              probabilities:
                style: form
                explode: true
              logits:
                style: form
                explode: true
              id:
                style: form
                explode: true
              ignore_columns:
                style: form
                explode: true
              where:
                style: form
                explode: true
              treat:
                style: form
                explode: true
      responses:
        '200':
          description: A pass.
          headers:
            X-Request-ID:
              $ref: '#/components/headers/RequestId'
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/CertifyResult'
              example:
                passed: true
                verdict: pass
                threshold: 0.6
                selection:
                  threshold: 0.6
                  count: 8
                  correct: 5
                  wrong: 3
                  error_rate: 0.375
                  coverage: 1.0
                max_error_rate: 0.8
                confidence: 0.95
                min_coverage: 0.05
                labels_needed: null
                blocked_by: null
                method: likelihood_ratio
                explanation: This threshold answers 8 of 8 records (100%), with 3 wrong (37.5%). At 95%
                  confidence, its true error rate is at most 80%. That allows for its being chosen on
                  these records. It assumes right labels and records drawn independently from the traffic
                  to come, and that this is the only run.
                points:
                - threshold: 0.95
                  count: 1
                  correct: 1
                  wrong: 0
                  error_rate: 0.0
                  coverage: 0.125
                - threshold: 0.9
                  count: 2
                  correct: 1
                  wrong: 1
                  error_rate: 0.5
                  coverage: 0.25
                - threshold: 0.85
                  count: 3
                  correct: 2
                  wrong: 1
                  error_rate: 0.333333
                  coverage: 0.375
                - threshold: 0.8
                  count: 4
                  correct: 3
                  wrong: 1
                  error_rate: 0.25
                  coverage: 0.5
                - threshold: 0.75
                  count: 5
                  correct: 3
                  wrong: 2
                  error_rate: 0.4
                  coverage: 0.625
                - threshold: 0.7
                  count: 6
                  correct: 4
                  wrong: 2
                  error_rate: 0.333333
                  coverage: 0.75
                - threshold: 0.65
                  count: 7
                  correct: 4
                  wrong: 3
                  error_rate: 0.428571
                  coverage: 0.875
                - threshold: 0.6
                  count: 8
                  correct: 5
                  wrong: 3
                  error_rate: 0.375
                  coverage: 1.0
                rule: '>='
                dataset:
                  records: 8
                  unscored: 0
                  unlabelled: 0
                  min_score: 0.6
                  max_score: 0.95
                  fingerprint: sha256:e92432aec9ef78b97c1b4de148bd84c49c6f66eddbcbd994e497880d164bc0c0
                source: null
                notices: []
                operation: certify
                request:
                  rule: '>='
                  audited_at_random: false
                  max_error_rate: 0.8
                  confidence: 0.95
                  min_coverage: 0.05
                  candidates:
                  - 0.6
                  single_look: true
                  table: false
                  per_group: false
                version: 0.2.0
            text/plain:
              schema:
                type: string
            text/markdown:
              schema:
                type: string
            text/html:
              schema:
                type: string
            application/xml:
              schema:
                type: string
        '400':
          $ref: '#/components/responses/Refused400'
        '401':
          $ref: '#/components/responses/Refused401'
        '408':
          $ref: '#/components/responses/Refused408'
        '409':
          description: 'A fail, or inconclusive: the same document.'
          headers:
            X-Request-ID:
              $ref: '#/components/headers/RequestId'
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/CertifyResult'
            text/plain:
              schema:
                type: string
            text/markdown:
              schema:
                type: string
            text/html:
              schema:
                type: string
            application/xml:
              schema:
                type: string
        '413':
          $ref: '#/components/responses/Refused413'
        '415':
          $ref: '#/components/responses/Refused415'
        '422':
          $ref: '#/components/responses/Refused422'
        '431':
          $ref: '#/components/responses/Refused431'
        '500':
          $ref: '#/components/responses/Refused500'
        '503':
          $ref: '#/components/responses/Refused503'
  /verify:
    post:
      operationId: verify
      summary: Check a trace that was made elsewhere against the records.
      security:
      - {}
      - token: []
      parameters:
      - name: format
        in: query
        schema:
          type: string
          enum:
          - text
          - json
          - markdown
          - html
          - junit
          default: json
        description: The response format. It never changes the status.
      - name: fail_status
        in: query
        schema:
          type: string
          enum:
          - '200'
          - '409'
          default: '409'
        description: The status for a verdict other than pass. Use 200 if you read `passed`.
      - $ref: '#/components/parameters/RequestId'
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/VerifyRequest'
            example:
              claim:
                transitions:
                - before:
                    threshold: 0.8
                    error_rate: 0.25
                  after:
                    threshold: 0.9
                    error_rate: 0.5
                  removed:
                    ids:
                    - K3
                    - K4
              records:
              - id: K1
                score: 0.95
                correct: true
              - id: K2
                score: 0.9
                correct: false
              - id: K3
                score: 0.85
                correct: true
              - id: K4
                score: 0.8
                correct: true
              - id: K5
                score: 0.75
                correct: false
              - id: K6
                score: 0.7
                correct: true
              - id: K7
                score: 0.65
                correct: false
              - id: K8
                score: 0.6
                correct: true
          multipart/form-data:
            schema:
              $ref: '#/components/schemas/VerifyUpload'
            encoding:
              records:
                style: form
                explode: true
              probabilities:
                style: form
                explode: true
              logits:
                style: form
                explode: true
              id:
                style: form
                explode: true
              ignore_columns:
                style: form
                explode: true
              where:
                style: form
                explode: true
              treat:
                style: form
                explode: true
      responses:
        '200':
          description: A pass.
          headers:
            X-Request-ID:
              $ref: '#/components/headers/RequestId'
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/VerifyResult'
              example:
                passed: true
                verdict: pass
                checked: 3
                findings: []
                findings_total: 0
                rule: '>='
                dataset:
                  records: 8
                  unscored: 0
                  unlabelled: 0
                  min_score: 0.6
                  max_score: 0.95
                  fingerprint: sha256:e92432aec9ef78b97c1b4de148bd84c49c6f66eddbcbd994e497880d164bc0c0
                source: null
                notices: []
                operation: verify
                request:
                  rule: '>='
                  audited_at_random: false
                  tolerance: 0.0005
                version: 0.2.0
            text/plain:
              schema:
                type: string
            text/markdown:
              schema:
                type: string
            text/html:
              schema:
                type: string
            application/xml:
              schema:
                type: string
        '400':
          $ref: '#/components/responses/Refused400'
        '401':
          $ref: '#/components/responses/Refused401'
        '408':
          $ref: '#/components/responses/Refused408'
        '409':
          description: 'A fail, or inconclusive: the same document.'
          headers:
            X-Request-ID:
              $ref: '#/components/headers/RequestId'
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/VerifyResult'
            text/plain:
              schema:
                type: string
            text/markdown:
              schema:
                type: string
            text/html:
              schema:
                type: string
            application/xml:
              schema:
                type: string
        '413':
          $ref: '#/components/responses/Refused413'
        '415':
          $ref: '#/components/responses/Refused415'
        '422':
          $ref: '#/components/responses/Refused422'
        '431':
          $ref: '#/components/responses/Refused431'
        '500':
          $ref: '#/components/responses/Refused500'
        '503':
          $ref: '#/components/responses/Refused503'
  /healthz:
    get:
      operationId: health
      summary: Returns 200 while the service is up.
      responses:
        '200':
          description: Returns 200 while the service is up.
          headers:
            X-Request-ID:
              $ref: '#/components/headers/RequestId'
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Health'
  /metrics:
    get:
      operationId: metrics
      summary: Prometheus metrics, summed over all workers.
      responses:
        '200':
          description: Prometheus metrics, summed over all workers.
          headers:
            X-Request-ID:
              $ref: '#/components/headers/RequestId'
          content:
            text/plain:
              schema:
                type: string
  /openapi.yaml:
    get:
      operationId: specification
      summary: This document, as application/yaml.
      responses:
        '200':
          description: This document, as application/yaml.
          headers:
            X-Request-ID:
              $ref: '#/components/headers/RequestId'
  /docs:
    get:
      operationId: docs
      summary: This document, interactive.
      responses:
        '200':
          description: This document, interactive.
          headers:
            X-Request-ID:
              $ref: '#/components/headers/RequestId'
          content:
            text/html:
              schema:
                type: string
  /:
    get:
      operationId: page
      summary: 'The workbench: choose files, and try thresholds on them.'
      responses:
        '200':
          description: 'The workbench: choose files, and try thresholds on them.'
          headers:
            X-Request-ID:
              $ref: '#/components/headers/RequestId'
          content:
            text/html:
              schema:
                type: string
components:
  securitySchemes:
    token:
      type: http
      scheme: bearer
  parameters:
    RequestId:
      name: X-Request-ID
      in: header
      description: The request id to log. Used if it matches [A-Za-z0-9._-]{1,64}.
      schema:
        type: string
  headers:
    RequestId:
      description: The request id in the log.
      schema:
        type: string
  responses:
    Refused400:
      description: The body is not JSON, or is corrupt or truncated.
      headers:
        X-Request-ID:
          $ref: '#/components/headers/RequestId'
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
    Refused401:
      description: The service requires a bearer token, and the request has no valid one.
      headers:
        X-Request-ID:
          $ref: '#/components/headers/RequestId'
        WWW-Authenticate:
          description: A Bearer challenge, as in RFC 6750.
          schema:
            type: string
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
    Refused408:
      description: Reading the body timed out.
      headers:
        X-Request-ID:
          $ref: '#/components/headers/RequestId'
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
    Refused413:
      description: The body is too large, or needs more memory or time than the service allows.
      headers:
        X-Request-ID:
          $ref: '#/components/headers/RequestId'
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
    Refused415:
      description: The body is neither JSON nor multipart/form-data, or has an encoding other than gzip.
      headers:
        X-Request-ID:
          $ref: '#/components/headers/RequestId'
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
    Refused422:
      description: The request is invalid, or exceeds a limit. `errors` has a pointer to each error.
      headers:
        X-Request-ID:
          $ref: '#/components/headers/RequestId'
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
    Refused431:
      description: The request's headers are too large.
      headers:
        X-Request-ID:
          $ref: '#/components/headers/RequestId'
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
    Refused500:
      description: An internal error. The service's log has a line with the response's `X-Request-ID`.
      headers:
        X-Request-ID:
          $ref: '#/components/headers/RequestId'
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
    Refused503:
      description: The service is at capacity. Try again after `Retry-After` seconds.
      headers:
        X-Request-ID:
          $ref: '#/components/headers/RequestId'
        Retry-After:
          description: In seconds.
          schema:
            type: integer
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
  schemas:
    Altered:
      title: Altered
      description: Kept records whose answer changed from wrong to correct, or the reverse.
      type: object
      properties:
        count:
          type: integer
        ids:
          type: array
          items:
            anyOf:
            - type: string
            - type: integer
      required:
      - count
    CertifiedGroup:
      title: CertifiedGroup
      type: object
      properties:
        group:
          anyOf:
          - type: string
          - type: 'null'
        selection:
          description: Observed within the group. Null unless passed.
          anyOf:
          - $ref: '#/components/schemas/Selection'
          - type: 'null'
      required:
      - group
      - selection
    CertifyRequest:
      type: object
      description: Find the threshold, or the table, that answers most while an error rate is guaranteed.
      required:
      - records
      - max_error_rate
      properties:
        records:
          type: array
          minItems: 1
          items:
            $ref: '#/components/schemas/ScoredRecord'
          description: The answers, each with its score and label.
        rule:
          type: string
          enum:
          - '>='
          - <=
          description: A record is selected when `score RULE threshold`.
          default: '>='
        audited_at_random:
          type: boolean
          description: States that labels were sampled at one rate across all selected scores and groups.
            Without it, every selected record needs a label.
          default: false
        max_error_rate:
          type: number
          exclusiveMinimum: 0
          exclusiveMaximum: 1
          description: The true error rate to guarantee.
        confidence:
          type: number
          exclusiveMinimum: 0.5
          exclusiveMaximum: 1
          description: The confidence level of the guarantee.
          default: 0.95
        min_coverage:
          type: number
          minimum: 0
          maximum: 1
          description: The minimum observed coverage for a threshold to be considered.
          default: 0.05
        candidates:
          type:
          - array
          - 'null'
          minItems: 1
          maxItems: 1000
          items:
            type: number
          description: Consider only these thresholds, fixed before seeing the records.
        single_look:
          type: boolean
          description: States that this request and the sample size were fixed before anyone saw the records,
            and that this is the only run. Bounds are then narrower.
          default: false
        table:
          type: boolean
          description: Find a threshold for each group, with the total error rate guaranteed.
          default: false
        per_group:
          type: boolean
          description: Find a threshold for each group, with the limit guaranteed in every group at once.
          default: false
      additionalProperties: false
    CertifyResult:
      title: CertifyResult
      type: object
      properties:
        blocked_by:
          description: min_coverage, max_error_rate or scores. Null on a pass.
          anyOf:
          - type: string
          - type: 'null'
        confidence:
          type: number
        dataset:
          $ref: '#/components/schemas/Dataset'
        explanation:
          type: string
        groups:
          type: array
          items:
            $ref: '#/components/schemas/CertifiedGroup'
        labels_needed:
          description: 'If inconclusive: about how many more labels.'
          anyOf:
          - type: integer
          - type: 'null'
        max_error_rate:
          type: number
        method:
          type: string
        min_coverage:
          type: number
        notices:
          type: array
          items:
            $ref: '#/components/schemas/Notice'
        operation:
          description: The operation that made this result.
          type: string
        passed:
          type: boolean
        points:
          description: Observed single-threshold curve, downsampled.
          type: array
          items:
            $ref: '#/components/schemas/Selection'
        request:
          description: With its defaults, and without records or a claim.
          type: object
        rule:
          enum:
          - <
          - <=
          - '>'
          - '>='
        selection:
          description: Observed on all records. Null unless passed.
          anyOf:
          - $ref: '#/components/schemas/Selection'
          - type: 'null'
        source:
          description: Null unless the records came as files or a table.
          anyOf:
          - $ref: '#/components/schemas/Source'
          - type: 'null'
        threshold:
          description: Unrounded. Null unless passed.
          anyOf:
          - type: number
          - type: object
            additionalProperties:
              anyOf:
              - type: number
              - type: 'null'
          - type: 'null'
        verdict:
          enum:
          - fail
          - inconclusive
          - pass
        version:
          description: The version of thresholdtrace.
          type: string
      required:
      - blocked_by
      - confidence
      - dataset
      - explanation
      - labels_needed
      - max_error_rate
      - method
      - min_coverage
      - notices
      - operation
      - passed
      - points
      - request
      - rule
      - selection
      - source
      - threshold
      - verdict
      - version
    CertifyUpload:
      type: object
      required:
      - records
      - max_error_rate
      properties:
        records:
          type: array
          items:
            type: string
            format: binary
          description: 'The answers, each with its score and label. One file or several: delimited text,
            JSON, JSON Lines, Parquet, xlsx or NumPy arrays.'
          minItems: 1
        rule:
          type: string
          enum:
          - '>='
          - <=
          description: A record is selected when `score RULE threshold`.
          default: '>='
        audited_at_random:
          type: boolean
          description: States that labels were sampled at one rate across all selected scores and groups.
            Without it, every selected record needs a label.
          default: false
        max_error_rate:
          type: number
          exclusiveMinimum: 0
          exclusiveMaximum: 1
          description: The true error rate to guarantee.
          examples:
          - 0.8
        confidence:
          type: number
          exclusiveMinimum: 0.5
          exclusiveMaximum: 1
          description: The confidence level of the guarantee.
          default: 0.95
        min_coverage:
          type: number
          minimum: 0
          maximum: 1
          description: The minimum observed coverage for a threshold to be considered.
          default: 0.05
        candidates:
          type: string
          description: Consider only these thresholds, fixed before seeing the records. Separated by commas.
          examples:
          - '0.6'
        single_look:
          type: boolean
          description: States that this request and the sample size were fixed before anyone saw the records,
            and that this is the only run. Bounds are then narrower.
          default: false
          examples:
          - true
        table:
          type: boolean
          description: Find a threshold for each group, with the total error rate guaranteed.
          default: false
        per_group:
          type: boolean
          description: Find a threshold for each group, with the limit guaranteed in every group at once.
          default: false
        score:
          type: string
          description: 'The score column. Default: score or confidence.'
        probabilities:
          type: array
          maxItems: 1000
          items:
            type: string
          description: 'Instead: one column per class, a column of lists, or a column with the probability
            of class 1.'
        logits:
          type: array
          maxItems: 1000
          items:
            type: string
          description: 'Instead: the same layouts, holding logits or log-probabilities.'
        correct:
          type: string
          description: 'A column where true means correct, or a condition such as grade>=4. Default: correct
            or is_correct.'
        wrong:
          type: string
          description: 'Instead: a column or a condition where true means wrong.'
        predicted:
          type: string
          description: 'Instead: a column of predictions, each correct when it equals `expected`.'
        expected:
          type: string
          description: The column of true answers.
        id:
          type: array
          maxItems: 1000
          items:
            type: string
          description: 'The id column; repeat it to join several with /. Default: id, else the position.'
        group:
          type: string
          description: 'The group column. Default: group, if any.'
        repeats:
          type: string
          description: 'The repeats column. Default: repeats, if any.'
        cluster:
          type: string
          description: 'A column shared by records that are not independent. Default: cluster, if any.'
        ignore_columns:
          type: array
          maxItems: 1000
          items:
            type: string
          description: A column not to use as the default for the field of the same name. Repeatable.
        score_is_confidence:
          type: boolean
          description: States that `score` is confidence in `predicted`, although it separates the two
            predicted classes as the probability of one class would.
          default: false
        labels:
          type: string
          format: binary
          description: A second file with the labels, joined on the id columns.
        where:
          type: array
          maxItems: 1000
          items:
            type: string
            pattern: ^[\s\S][^=<>]*[=<>][\s\S]*$
          description: Read only the rows that meet every condition, such as model=large or run>=3. Repeatable.
        treat:
          type: array
          maxItems: 1000
          items:
            type: string
            pattern: ^[\s\S]*=[^=]+$
          description: 'How to read a cell: as correct, wrong, blank, absent, a number or itself. COLUMN:TEXT=MEANING
            applies to one column. Repeatable.'
        records_at:
          type: string
          description: The dotted path of the list of records in a JSON document.
        sheet:
          type: string
          description: 'A workbook''s sheet. Default: the first visible one.'
        encoding:
          type: string
          description: The code page of text that is not Unicode, like cp1254.
        no_header:
          type: boolean
          description: The first row is data, and columns are named 1, 2, 3...
          default: false
      additionalProperties: false
    Check:
      title: Check
      description: One limit on all records or on one group, or another reason to block the change.
      type: object
      properties:
        effective_count:
          description: Effective sample size, with clusters.
          anyOf:
          - type: number
          - type: 'null'
        explanation:
          type: string
        group:
          anyOf:
          - type: string
          - type: 'null'
        labels_needed:
          description: Additional labelled answers in that sample.
          anyOf:
          - type: integer
          - type: 'null'
        limit:
          anyOf:
          - type: number
          - type: 'null'
        lower:
          description: One-sided bound at the policy's confidence.
          anyOf:
          - type: number
          - type: 'null'
        name:
          enum:
          - group_present
          - max_error_increase
          - max_error_rate
          - min_coverage
          - portable_threshold
        observed:
          anyOf:
          - type: number
          - type: 'null'
        records_needed:
          description: Total sample size for an 80% chance to pass.
          anyOf:
          - type: integer
          - type: 'null'
        scope:
          enum:
          - all
          - group
        upper:
          description: One-sided bound at the policy's confidence.
          anyOf:
          - type: number
          - type: 'null'
        verdict:
          enum:
          - fail
          - inconclusive
          - pass
      required:
      - effective_count
      - explanation
      - group
      - labels_needed
      - limit
      - lower
      - name
      - observed
      - records_needed
      - scope
      - upper
      - verdict
    Claim:
      type: object
      required:
      - transitions
      properties:
        operation:
          description: Not checked.
        version:
          description: Not checked.
        request:
          description: Not checked.
        rule:
          type: string
          enum:
          - '>='
          - '>'
          - <=
          - <
        dataset:
          $ref: '#/components/schemas/ClaimedDataset'
        source:
          description: Not checked.
        notices:
          description: Not checked.
        transitions:
          type: array
          minItems: 1
          maxItems: 1000
          items:
            $ref: '#/components/schemas/ClaimedTransition'
      additionalProperties: false
    ClaimedDataset:
      type: object
      properties:
        records:
          type:
          - number
          - 'null'
        unscored:
          type:
          - number
          - 'null'
        unlabelled:
          type:
          - number
          - 'null'
        min_score:
          type:
          - number
          - 'null'
        max_score:
          type:
          - number
          - 'null'
        fingerprint:
          type:
          - string
          - 'null'
      additionalProperties: false
    ClaimedGroup:
      type: object
      required:
      - group
      properties:
        before:
          $ref: '#/components/schemas/ClaimedGroupSelection'
        after:
          $ref: '#/components/schemas/ClaimedGroupSelection'
        error_rate_change:
          type:
          - number
          - 'null'
        direction:
          type:
          - string
          - 'null'
        reason:
          type:
          - string
          - 'null'
        group:
          type:
          - string
          - 'null'
        removed:
          $ref: '#/components/schemas/ClaimedTally'
        added:
          $ref: '#/components/schemas/ClaimedTally'
      additionalProperties: false
    ClaimedGroupSelection:
      type: object
      properties:
        count:
          type:
          - number
          - 'null'
        correct:
          type:
          - number
          - 'null'
        wrong:
          type:
          - number
          - 'null'
        error_rate:
          type:
          - number
          - 'null'
        threshold:
          type:
          - number
          - 'null'
        coverage:
          type:
          - number
          - 'null'
      additionalProperties: false
    ClaimedPart:
      type: object
      properties:
        count:
          type:
          - number
          - 'null'
        correct:
          type:
          - number
          - 'null'
        wrong:
          type:
          - number
          - 'null'
        error_rate:
          type:
          - number
          - 'null'
        ids:
          type: array
          items:
            type:
            - string
            - integer
          description: In any order.
        wrong_ids:
          type: array
          items:
            type:
            - string
            - integer
          description: In any order.
      additionalProperties: false
    ClaimedSelection:
      type: object
      required:
      - threshold
      properties:
        count:
          type:
          - number
          - 'null'
        correct:
          type:
          - number
          - 'null'
        wrong:
          type:
          - number
          - 'null'
        error_rate:
          type:
          - number
          - 'null'
        threshold:
          anyOf:
          - type: number
          - $ref: '#/components/schemas/ThresholdTable'
        coverage:
          type:
          - number
          - 'null'
      additionalProperties: false
    ClaimedTally:
      type: object
      properties:
        count:
          type:
          - number
          - 'null'
        correct:
          type:
          - number
          - 'null'
        wrong:
          type:
          - number
          - 'null'
        error_rate:
          type:
          - number
          - 'null'
      additionalProperties: false
    ClaimedTransition:
      type: object
      required:
      - before
      - after
      properties:
        before:
          $ref: '#/components/schemas/ClaimedSelection'
        after:
          $ref: '#/components/schemas/ClaimedSelection'
        error_rate_change:
          type:
          - number
          - 'null'
        direction:
          type:
          - string
          - 'null'
        reason:
          type:
          - string
          - 'null'
        kept:
          $ref: '#/components/schemas/ClaimedPart'
        removed:
          $ref: '#/components/schemas/ClaimedPart'
        added:
          $ref: '#/components/schemas/ClaimedPart'
        removal_effect:
          type:
          - number
          - 'null'
        addition_effect:
          type:
          - number
          - 'null'
        explanation:
          type:
          - string
          - 'null'
        groups:
          type: array
          maxItems: 100000
          items:
            $ref: '#/components/schemas/ClaimedGroup'
        mix_effect:
          type:
          - number
          - 'null'
        within_effect:
          type:
          - number
          - 'null'
      additionalProperties: false
    CompareRequest:
      type: object
      description: Compare a new version of a model with the one in use, on the same questions.
      required:
      - records
      - baseline_records
      - baseline_threshold
      properties:
        records:
          type: array
          minItems: 1
          items:
            $ref: '#/components/schemas/ScoredRecord'
          description: The answers, each with its score and label.
        rule:
          type: string
          enum:
          - '>='
          - '>'
          - <=
          - <
          description: A record is selected when `score RULE threshold`.
          default: '>='
        audited_at_random:
          type: boolean
          description: States that labels were sampled at one rate across all selected scores and groups.
            Without it, every selected record needs a label.
          default: false
        baseline_records:
          type: array
          minItems: 1
          items:
            $ref: '#/components/schemas/ScoredRecord'
          description: The answers of the baseline version, paired with `records` by id.
        baseline_threshold:
          anyOf:
          - type: number
          - $ref: '#/components/schemas/ThresholdTable'
          description: The threshold of the version in use.
        threshold:
          anyOf:
          - type: number
          - $ref: '#/components/schemas/ThresholdTable'
          - type: 'null'
          description: 'The new version''s threshold. Default: the one that matches the baseline''s coverage.'
        unmatched:
          type: string
          enum:
          - refuse
          - unanswered
          - drop
          description: 'For an id that only one version has: reject the request (refuse), count it as
            unanswered, or drop it.'
          default: refuse
        list_ids:
          type: string
          enum:
          - all
          - moved
          - none
          description: Which parts of a transition list their ids.
          default: moved
        confidence:
          type: number
          exclusiveMinimum: 0.5
          exclusiveMaximum: 1
          description: The confidence level of each bound on the change.
          default: 0.95
      additionalProperties: false
    CompareResult:
      title: CompareResult
      type: object
      properties:
        baseline_dataset:
          $ref: '#/components/schemas/Dataset'
        baseline_source:
          anyOf:
          - $ref: '#/components/schemas/Source'
          - type: 'null'
        dataset:
          $ref: '#/components/schemas/Dataset'
        lower:
          description: A one-sided bound on error_rate_change.
          anyOf:
          - type: number
          - type: 'null'
        notices:
          type: array
          items:
            $ref: '#/components/schemas/Notice'
        operation:
          description: The operation that made this result.
          type: string
        request:
          description: With its defaults, and without records or a claim.
          type: object
        rule:
          enum:
          - <
          - <=
          - '>'
          - '>='
        same_coverage:
          description: Smallest new selection with the baseline's coverage. Observed.
          anyOf:
          - $ref: '#/components/schemas/Selection'
          - type: 'null'
        same_error_rate:
          description: Largest new selection within the baseline's rate. Observed.
          anyOf:
          - $ref: '#/components/schemas/Selection'
          - type: 'null'
        source:
          description: Null unless the records came as files or a table.
          anyOf:
          - $ref: '#/components/schemas/Source'
          - type: 'null'
        transition:
          $ref: '#/components/schemas/Transition'
        unmatched:
          $ref: '#/components/schemas/Unmatched'
        upper:
          description: A one-sided bound on error_rate_change.
          anyOf:
          - type: number
          - type: 'null'
        version:
          description: The version of thresholdtrace.
          type: string
      required:
      - baseline_dataset
      - baseline_source
      - dataset
      - lower
      - notices
      - operation
      - request
      - rule
      - same_coverage
      - same_error_rate
      - source
      - transition
      - unmatched
      - upper
      - version
    CompareUpload:
      type: object
      required:
      - records
      - baseline_threshold
      properties:
        records:
          type: array
          items:
            type: string
            format: binary
          description: 'The answers, each with its score and label. One file or several: delimited text,
            JSON, JSON Lines, Parquet, xlsx or NumPy arrays.'
          minItems: 1
        rule:
          type: string
          enum:
          - '>='
          - '>'
          - <=
          - <
          description: A record is selected when `score RULE threshold`.
          default: '>='
        audited_at_random:
          type: boolean
          description: States that labels were sampled at one rate across all selected scores and groups.
            Without it, every selected record needs a label.
          default: false
        baseline_records:
          type: array
          items:
            type: string
            format: binary
          description: 'The answers of the baseline version, paired with `records` by id. One file or
            several: delimited text, JSON, JSON Lines, Parquet, xlsx or NumPy arrays.'
        baseline_threshold:
          type: string
          description: The threshold of the version in use. A table is default=0.8,tr=0.9,fi=off, or JSON
            or YAML, as text or a file.
          examples:
          - '30'
        threshold:
          type: string
          description: 'The new version''s threshold. Default: the one that matches the baseline''s coverage.
            A table is default=0.8,tr=0.9,fi=off, or JSON or YAML, as text or a file.'
        unmatched:
          type: string
          enum:
          - refuse
          - unanswered
          - drop
          description: 'For an id that only one version has: reject the request (refuse), count it as
            unanswered, or drop it.'
          default: refuse
        list_ids:
          type: string
          enum:
          - all
          - moved
          - none
          description: Which parts of a transition list their ids.
          default: moved
        confidence:
          type: number
          exclusiveMinimum: 0.5
          exclusiveMaximum: 1
          description: The confidence level of each bound on the change.
          default: 0.95
        score:
          type: string
          description: 'The score column. Default: score or confidence.'
        probabilities:
          type: array
          maxItems: 1000
          items:
            type: string
          description: 'Instead: one column per class, a column of lists, or a column with the probability
            of class 1.'
        logits:
          type: array
          maxItems: 1000
          items:
            type: string
          description: 'Instead: the same layouts, holding logits or log-probabilities.'
        correct:
          type: string
          description: 'A column where true means correct, or a condition such as grade>=4. Default: correct
            or is_correct.'
        wrong:
          type: string
          description: 'Instead: a column or a condition where true means wrong.'
        predicted:
          type: string
          description: 'Instead: a column of predictions, each correct when it equals `expected`.'
        expected:
          type: string
          description: The column of true answers.
        id:
          type: array
          maxItems: 1000
          items:
            type: string
          description: 'The id column; repeat it to join several with /. Default: id, else the position.'
        group:
          type: string
          description: 'The group column. Default: group, if any.'
        repeats:
          type: string
          description: 'The repeats column. Default: repeats, if any.'
        cluster:
          type: string
          description: 'A column shared by records that are not independent. Default: cluster, if any.'
        ignore_columns:
          type: array
          maxItems: 1000
          items:
            type: string
          description: A column not to use as the default for the field of the same name. Repeatable.
        score_is_confidence:
          type: boolean
          description: States that `score` is confidence in `predicted`, although it separates the two
            predicted classes as the probability of one class would.
          default: false
        labels:
          type: string
          format: binary
          description: A second file with the labels, joined on the id columns.
        where:
          type: array
          maxItems: 1000
          items:
            type: string
            pattern: ^[\s\S][^=<>]*[=<>][\s\S]*$
          description: Read only the rows that meet every condition, such as model=large or run>=3. Repeatable.
        treat:
          type: array
          maxItems: 1000
          items:
            type: string
            pattern: ^[\s\S]*=[^=]+$
          description: 'How to read a cell: as correct, wrong, blank, absent, a number or itself. COLUMN:TEXT=MEANING
            applies to one column. Repeatable.'
        records_at:
          type: string
          description: The dotted path of the list of records in a JSON document.
        sheet:
          type: string
          description: 'A workbook''s sheet. Default: the first visible one.'
        encoding:
          type: string
          description: The code page of text that is not Unicode, like cp1254.
        no_header:
          type: boolean
          description: The first row is data, and columns are named 1, 2, 3...
          default: false
        baseline_score:
          type: string
          description: As `score`, for the baseline version.
        baseline_probabilities:
          type: array
          maxItems: 1000
          items:
            type: string
          description: As `probabilities`, for the baseline version.
        baseline_logits:
          type: array
          maxItems: 1000
          items:
            type: string
          description: As `logits`, for the baseline version.
        baseline_correct:
          type: string
          description: As `correct`, for the baseline version.
        baseline_wrong:
          type: string
          description: As `wrong`, for the baseline version.
        baseline_predicted:
          type: string
          description: As `predicted`, for the baseline version.
        baseline_expected:
          type: string
          description: As `expected`, for the baseline version.
        baseline_labels:
          type: string
          format: binary
          description: As `labels`, for the baseline version.
        baseline_where:
          type: array
          maxItems: 1000
          items:
            type: string
            pattern: ^[\s\S][^=<>]*[=<>][\s\S]*$
          description: As `where`, for the baseline version.
      additionalProperties: false
    CurveRequest:
      type: object
      description: Show how the observed error rate moves over all thresholds.
      required:
      - records
      properties:
        records:
          type: array
          minItems: 1
          items:
            $ref: '#/components/schemas/ScoredRecord'
          description: The answers, each with its score and label.
        rule:
          type: string
          enum:
          - '>='
          - <=
          description: A record is selected when `score RULE threshold`.
          default: '>='
        audited_at_random:
          type: boolean
          description: States that labels were sampled at one rate across all selected scores and groups.
            Without it, every selected record needs a label.
          default: false
        max_points:
          type: integer
          minimum: 2
          maximum: 1000
          description: The maximum number of points to return.
          default: 200
        error_rates:
          type: array
          maxItems: 1000
          items:
            type: number
            minimum: 0
            maximum: 1
          description: Find the largest selection within each of these error rates.
        coverages:
          type: array
          maxItems: 1000
          items:
            type: number
            minimum: 0
            maximum: 1
          description: Find the smallest selection that reaches each of these coverages.
        min_coverage:
          type: number
          minimum: 0
          maximum: 1
          description: The minimum observed coverage for a threshold to be considered.
          default: 0.05
      additionalProperties: false
    CurveResult:
      title: CurveResult
      type: object
      properties:
        augrc:
          description: Area under wrong/total against selected/total.
          anyOf:
          - type: number
          - type: 'null'
        aurc:
          description: Mean, over records, of the error rate at their score.
          anyOf:
          - type: number
          - type: 'null'
        auroc:
          description: P(a correct record outranks a wrong one).
          anyOf:
          - type: number
          - type: 'null'
        coverage_at_error_rate:
          description: Largest selection per error rate.
          type: array
          items:
            $ref: '#/components/schemas/LookUp'
        dataset:
          $ref: '#/components/schemas/Dataset'
        error_rate_at_coverage:
          description: Smallest selection per coverage.
          type: array
          items:
            $ref: '#/components/schemas/LookUp'
        excess_aurc:
          description: aurc minus that of a perfect ranking.
          anyOf:
          - type: number
          - type: 'null'
        groups:
          type: array
          items:
            $ref: '#/components/schemas/GroupCurve'
        notices:
          type: array
          items:
            $ref: '#/components/schemas/Notice'
        operation:
          description: The operation that made this result.
          type: string
        points:
          description: Per score, strictest first, downsampled.
          type: array
          items:
            $ref: '#/components/schemas/Selection'
        request:
          description: With its defaults, and without records or a claim.
          type: object
        rule:
          enum:
          - <
          - <=
          - '>'
          - '>='
        source:
          description: Null unless the records came as files or a table.
          anyOf:
          - $ref: '#/components/schemas/Source'
          - type: 'null'
        version:
          description: The version of thresholdtrace.
          type: string
        worst_reversal:
          description: The tightening that raises the rate most.
          anyOf:
          - $ref: '#/components/schemas/Transition'
          - type: 'null'
      required:
      - augrc
      - aurc
      - auroc
      - coverage_at_error_rate
      - dataset
      - error_rate_at_coverage
      - excess_aurc
      - notices
      - operation
      - points
      - request
      - rule
      - source
      - version
      - worst_reversal
    CurveUpload:
      type: object
      required:
      - records
      properties:
        records:
          type: array
          items:
            type: string
            format: binary
          description: 'The answers, each with its score and label. One file or several: delimited text,
            JSON, JSON Lines, Parquet, xlsx or NumPy arrays.'
          minItems: 1
        rule:
          type: string
          enum:
          - '>='
          - <=
          description: A record is selected when `score RULE threshold`.
          default: '>='
        audited_at_random:
          type: boolean
          description: States that labels were sampled at one rate across all selected scores and groups.
            Without it, every selected record needs a label.
          default: false
        max_points:
          type: integer
          minimum: 2
          maximum: 1000
          description: The maximum number of points to return.
          default: 200
          examples:
          - 3
        error_rates:
          type: string
          description: Find the largest selection within each of these error rates. Separated by commas.
          examples:
          - '0.25'
        coverages:
          type: string
          description: Find the smallest selection that reaches each of these coverages. Separated by
            commas.
        min_coverage:
          type: number
          minimum: 0
          maximum: 1
          description: The minimum observed coverage for a threshold to be considered.
          default: 0.05
        score:
          type: string
          description: 'The score column. Default: score or confidence.'
        probabilities:
          type: array
          maxItems: 1000
          items:
            type: string
          description: 'Instead: one column per class, a column of lists, or a column with the probability
            of class 1.'
        logits:
          type: array
          maxItems: 1000
          items:
            type: string
          description: 'Instead: the same layouts, holding logits or log-probabilities.'
        correct:
          type: string
          description: 'A column where true means correct, or a condition such as grade>=4. Default: correct
            or is_correct.'
        wrong:
          type: string
          description: 'Instead: a column or a condition where true means wrong.'
        predicted:
          type: string
          description: 'Instead: a column of predictions, each correct when it equals `expected`.'
        expected:
          type: string
          description: The column of true answers.
        id:
          type: array
          maxItems: 1000
          items:
            type: string
          description: 'The id column; repeat it to join several with /. Default: id, else the position.'
        group:
          type: string
          description: 'The group column. Default: group, if any.'
        repeats:
          type: string
          description: 'The repeats column. Default: repeats, if any.'
        cluster:
          type: string
          description: 'A column shared by records that are not independent. Default: cluster, if any.'
        ignore_columns:
          type: array
          maxItems: 1000
          items:
            type: string
          description: A column not to use as the default for the field of the same name. Repeatable.
        score_is_confidence:
          type: boolean
          description: States that `score` is confidence in `predicted`, although it separates the two
            predicted classes as the probability of one class would.
          default: false
        labels:
          type: string
          format: binary
          description: A second file with the labels, joined on the id columns.
        where:
          type: array
          maxItems: 1000
          items:
            type: string
            pattern: ^[\s\S][^=<>]*[=<>][\s\S]*$
          description: Read only the rows that meet every condition, such as model=large or run>=3. Repeatable.
        treat:
          type: array
          maxItems: 1000
          items:
            type: string
            pattern: ^[\s\S]*=[^=]+$
          description: 'How to read a cell: as correct, wrong, blank, absent, a number or itself. COLUMN:TEXT=MEANING
            applies to one column. Repeatable.'
        records_at:
          type: string
          description: The dotted path of the list of records in a JSON document.
        sheet:
          type: string
          description: 'A workbook''s sheet. Default: the first visible one.'
        encoding:
          type: string
          description: The code page of text that is not Unicode, like cp1254.
        no_header:
          type: boolean
          description: The first row is data, and columns are named 1, 2, 3...
          default: false
      additionalProperties: false
    Dataset:
      title: Dataset
      type: object
      properties:
        fingerprint:
          description: Equal for the same records in the same order.
          type: string
        max_score:
          anyOf:
          - type: number
          - type: 'null'
        min_score:
          anyOf:
          - type: number
          - type: 'null'
        records:
          description: Coverage's denominator.
          type: integer
        unlabelled:
          type: integer
        unscored:
          type: integer
      required:
      - fingerprint
      - max_score
      - min_score
      - records
      - unlabelled
      - unscored
    FaultDocument:
      title: FaultDocument
      description: One error. If the remedy names options, its parts are included for clients to reformat.
      type: object
      properties:
        code:
          type: string
        detail:
          description: The expected value, the actual value and the suggested fix.
          type: string
        options:
          type: array
          items:
            $ref: '#/components/schemas/OfferedOption'
        pointer:
          description: 'A JSON Pointer into the request, like #/records/3/score.'
          type: string
        problem:
          type: string
        remedy:
          description: With a {} for each of `options`.
          type: string
      required:
      - code
      - detail
      - pointer
    Finding:
      title: Finding
      description: A difference between a claim and the records.
      type: object
      properties:
        actual: {}
        claimed: {}
        code:
          enum:
          - different_records
          - ids_differ
          - not_a_partition
          - not_conserved
          - value_differs
        detail:
          type: string
        group:
          anyOf:
          - type: string
          - type: 'null'
        missing:
          description: The first 1,000 ids that the claim lacks.
          type: array
          items:
            anyOf:
            - type: string
            - type: integer
        missing_total:
          type: integer
        pointer:
          description: A JSON Pointer into the claim.
          type: string
        step:
          description: The two thresholds of its transition.
          type: array
          items:
            anyOf:
            - type: number
            - type: object
              additionalProperties:
                anyOf:
                - type: number
                - type: 'null'
        unexpected:
          description: The first 1,000 that do not belong.
          type: array
          items:
            anyOf:
            - type: string
            - type: integer
        unexpected_total:
          type: integer
      required:
      - code
      - detail
      - pointer
    GateRequest:
      type: object
      description: Decide whether a threshold, or a new version, may ship under a policy fixed beforehand.
      required:
      - records
      - threshold
      - policy
      properties:
        records:
          type: array
          minItems: 1
          items:
            $ref: '#/components/schemas/ScoredRecord'
          description: The answers, each with its score and label.
        rule:
          type: string
          enum:
          - '>='
          - '>'
          - <=
          - <
          description: A record is selected when `score RULE threshold`.
          default: '>='
        audited_at_random:
          type: boolean
          description: States that labels were sampled at one rate across all selected scores and groups.
            Without it, every selected record needs a label.
          default: false
        threshold:
          anyOf:
          - type: number
          - $ref: '#/components/schemas/ThresholdTable'
          description: The threshold to ship.
        baseline_threshold:
          anyOf:
          - type: number
          - $ref: '#/components/schemas/ThresholdTable'
          - type: 'null'
          description: The threshold in use now.
        policy:
          $ref: '#/components/schemas/Policy'
          description: The limits that the threshold must meet.
        baseline_records:
          type: array
          minItems: 1
          items:
            $ref: '#/components/schemas/ScoredRecord'
          description: The answers of the baseline version, paired with `records` by id.
        unmatched:
          type: string
          enum:
          - refuse
          - unanswered
          - drop
          description: 'For an id that only one version has: reject the request (refuse), count it as
            unanswered, or drop it.'
          default: refuse
        list_ids:
          type: string
          enum:
          - all
          - moved
          - none
          description: Which parts of a transition list their ids.
          default: moved
      additionalProperties: false
    GateResult:
      title: GateResult
      description: '`unmatched` and the baseline''s fields are present only when two versions are compared.'
      type: object
      properties:
        baseline_dataset:
          $ref: '#/components/schemas/Dataset'
        baseline_source:
          anyOf:
          - $ref: '#/components/schemas/Source'
          - type: 'null'
        checks:
          type: array
          items:
            $ref: '#/components/schemas/Check'
        dataset:
          $ref: '#/components/schemas/Dataset'
        explanation:
          description: What a pass assumes.
          type: string
        notices:
          type: array
          items:
            $ref: '#/components/schemas/Notice'
        operation:
          description: The operation that made this result.
          type: string
        passed:
          type: boolean
        policy:
          $ref: '#/components/schemas/PolicyFields'
        request:
          description: With its defaults, and without records or a claim.
          type: object
        rule:
          enum:
          - <
          - <=
          - '>'
          - '>='
        selection:
          $ref: '#/components/schemas/Selection'
        source:
          description: Null unless the records came as files or a table.
          anyOf:
          - $ref: '#/components/schemas/Source'
          - type: 'null'
        transition:
          description: From the baseline; null without one.
          anyOf:
          - $ref: '#/components/schemas/Transition'
          - type: 'null'
        unmatched:
          $ref: '#/components/schemas/Unmatched'
        verdict:
          enum:
          - fail
          - inconclusive
          - pass
        version:
          description: The version of thresholdtrace.
          type: string
      required:
      - checks
      - dataset
      - explanation
      - notices
      - operation
      - passed
      - policy
      - request
      - rule
      - selection
      - source
      - transition
      - verdict
      - version
    GateUpload:
      type: object
      required:
      - records
      - threshold
      - policy
      properties:
        records:
          type: array
          items:
            type: string
            format: binary
          description: 'The answers, each with its score and label. One file or several: delimited text,
            JSON, JSON Lines, Parquet, xlsx or NumPy arrays.'
          minItems: 1
        rule:
          type: string
          enum:
          - '>='
          - '>'
          - <=
          - <
          description: A record is selected when `score RULE threshold`.
          default: '>='
        audited_at_random:
          type: boolean
          description: States that labels were sampled at one rate across all selected scores and groups.
            Without it, every selected record needs a label.
          default: false
        threshold:
          type: string
          description: The threshold to ship. A table is default=0.8,tr=0.9,fi=off, or JSON or YAML, as
            text or a file.
          examples:
          - '0.8'
        baseline_threshold:
          type: string
          description: The threshold in use now. A table is default=0.8,tr=0.9,fi=off, or JSON or YAML,
            as text or a file.
          examples:
          - '0.6'
        policy:
          type: string
          description: The limits that the threshold must meet. As text or a file.
          examples:
          - '{"min_coverage": 0.4, "max_error_rate": 0.3, "observed_only": true}'
        baseline_records:
          type: array
          items:
            type: string
            format: binary
          description: 'The answers of the baseline version, paired with `records` by id. One file or
            several: delimited text, JSON, JSON Lines, Parquet, xlsx or NumPy arrays.'
        unmatched:
          type: string
          enum:
          - refuse
          - unanswered
          - drop
          description: 'For an id that only one version has: reject the request (refuse), count it as
            unanswered, or drop it.'
          default: refuse
        list_ids:
          type: string
          enum:
          - all
          - moved
          - none
          description: Which parts of a transition list their ids.
          default: moved
        score:
          type: string
          description: 'The score column. Default: score or confidence.'
        probabilities:
          type: array
          maxItems: 1000
          items:
            type: string
          description: 'Instead: one column per class, a column of lists, or a column with the probability
            of class 1.'
        logits:
          type: array
          maxItems: 1000
          items:
            type: string
          description: 'Instead: the same layouts, holding logits or log-probabilities.'
        correct:
          type: string
          description: 'A column where true means correct, or a condition such as grade>=4. Default: correct
            or is_correct.'
        wrong:
          type: string
          description: 'Instead: a column or a condition where true means wrong.'
        predicted:
          type: string
          description: 'Instead: a column of predictions, each correct when it equals `expected`.'
        expected:
          type: string
          description: The column of true answers.
        id:
          type: array
          maxItems: 1000
          items:
            type: string
          description: 'The id column; repeat it to join several with /. Default: id, else the position.'
        group:
          type: string
          description: 'The group column. Default: group, if any.'
        repeats:
          type: string
          description: 'The repeats column. Default: repeats, if any.'
        cluster:
          type: string
          description: 'A column shared by records that are not independent. Default: cluster, if any.'
        ignore_columns:
          type: array
          maxItems: 1000
          items:
            type: string
          description: A column not to use as the default for the field of the same name. Repeatable.
        score_is_confidence:
          type: boolean
          description: States that `score` is confidence in `predicted`, although it separates the two
            predicted classes as the probability of one class would.
          default: false
        labels:
          type: string
          format: binary
          description: A second file with the labels, joined on the id columns.
        where:
          type: array
          maxItems: 1000
          items:
            type: string
            pattern: ^[\s\S][^=<>]*[=<>][\s\S]*$
          description: Read only the rows that meet every condition, such as model=large or run>=3. Repeatable.
        treat:
          type: array
          maxItems: 1000
          items:
            type: string
            pattern: ^[\s\S]*=[^=]+$
          description: 'How to read a cell: as correct, wrong, blank, absent, a number or itself. COLUMN:TEXT=MEANING
            applies to one column. Repeatable.'
        records_at:
          type: string
          description: The dotted path of the list of records in a JSON document.
        sheet:
          type: string
          description: 'A workbook''s sheet. Default: the first visible one.'
        encoding:
          type: string
          description: The code page of text that is not Unicode, like cp1254.
        no_header:
          type: boolean
          description: The first row is data, and columns are named 1, 2, 3...
          default: false
        baseline_score:
          type: string
          description: As `score`, for the baseline version.
        baseline_probabilities:
          type: array
          maxItems: 1000
          items:
            type: string
          description: As `probabilities`, for the baseline version.
        baseline_logits:
          type: array
          maxItems: 1000
          items:
            type: string
          description: As `logits`, for the baseline version.
        baseline_correct:
          type: string
          description: As `correct`, for the baseline version.
        baseline_wrong:
          type: string
          description: As `wrong`, for the baseline version.
        baseline_predicted:
          type: string
          description: As `predicted`, for the baseline version.
        baseline_expected:
          type: string
          description: As `expected`, for the baseline version.
        baseline_labels:
          type: string
          format: binary
          description: As `labels`, for the baseline version.
        baseline_where:
          type: array
          maxItems: 1000
          items:
            type: string
            pattern: ^[\s\S][^=<>]*[=<>][\s\S]*$
          description: As `where`, for the baseline version.
      additionalProperties: false
    GroupCurve:
      title: GroupCurve
      description: Coverage is relative to the group's record count.
      type: object
      properties:
        augrc:
          description: Area under wrong/total against selected/total.
          anyOf:
          - type: number
          - type: 'null'
        aurc:
          description: Mean, over records, of the error rate at their score.
          anyOf:
          - type: number
          - type: 'null'
        auroc:
          description: P(a correct record outranks a wrong one).
          anyOf:
          - type: number
          - type: 'null'
        coverage_at_error_rate:
          description: Largest selection per error rate.
          type: array
          items:
            $ref: '#/components/schemas/LookUp'
        error_rate_at_coverage:
          description: Smallest selection per coverage.
          type: array
          items:
            $ref: '#/components/schemas/LookUp'
        excess_aurc:
          description: aurc minus that of a perfect ranking.
          anyOf:
          - type: number
          - type: 'null'
        group:
          anyOf:
          - type: string
          - type: 'null'
        records:
          type: integer
      required:
      - augrc
      - aurc
      - auroc
      - coverage_at_error_rate
      - error_rate_at_coverage
      - excess_aurc
      - group
      - records
    GroupTransition:
      title: GroupTransition
      description: A transition within one group. Coverage is relative to the group's records.
      type: object
      properties:
        added:
          $ref: '#/components/schemas/Tally'
        after:
          $ref: '#/components/schemas/Selection'
        before:
          $ref: '#/components/schemas/Selection'
        direction:
          description: Of the error rate, computed from integer counts.
          enum:
          - falls
          - rises
          - unchanged
          - undefined
        error_rate_change:
          description: After minus before. Null when either is.
          anyOf:
          - type: number
          - type: 'null'
        group:
          anyOf:
          - type: string
          - type: 'null'
        reason:
          enum:
          - added_cleaner
          - added_dirtier
          - added_equal
          - answers_changed
          - empty_after
          - empty_before
          - nothing_moved
          - removed_and_added
          - removed_cleaner
          - removed_dirtier
          - removed_equal
        removed:
          $ref: '#/components/schemas/Tally'
      required:
      - added
      - after
      - before
      - direction
      - error_rate_change
      - group
      - reason
      - removed
    Health:
      type: object
      required:
      - status
      - version
      properties:
        status:
          type: string
          enum:
          - ok
        version:
          type: string
    LookUp:
      title: LookUp
      type: object
      properties:
        selection:
          anyOf:
          - $ref: '#/components/schemas/Selection'
          - type: 'null'
        target:
          type: number
      required:
      - selection
      - target
    Notice:
      title: Notice
      type: object
      properties:
        code:
          type: string
        detail:
          type: string
      required:
      - code
      - detail
    OfferedOption:
      title: OfferedOption
      type: object
      properties:
        field:
          type: string
        value:
          anyOf:
          - type: string
          - type: boolean
          - type: 'null'
      required:
      - field
      - value
    Part:
      title: Part
      description: The kept, removed or added records. `list_ids` decides which parts have lists.
      type: object
      properties:
        correct:
          type: integer
        count:
          type: integer
        error_rate:
          description: wrong / count. Null when count is 0.
          anyOf:
          - type: number
          - type: 'null'
        ids:
          description: In input order.
          type: array
          items:
            anyOf:
            - type: string
            - type: integer
        wrong:
          type: integer
        wrong_ids:
          description: Those of `ids` that are wrong.
          type: array
          items:
            anyOf:
            - type: string
            - type: integer
      required:
      - correct
      - count
      - error_rate
      - wrong
    Policy:
      type: object
      description: Limits fixed before seeing the records. A null value or a duplicate key is rejected.
      required:
      - min_coverage
      - max_error_rate
      properties:
        min_coverage:
          type: number
          minimum: 0
          maximum: 1
          description: The minimum share of all records that must be answered.
        max_error_rate:
          type: number
          minimum: 0
          exclusiveMaximum: 1
          description: The maximum error rate among the answered records.
        max_error_increase:
          type: number
          minimum: 0
          exclusiveMaximum: 1
          description: The maximum increase in the error rate over the baseline, as a difference.
        confidence:
          type: number
          exclusiveMinimum: 0.5
          exclusiveMaximum: 1
          description: The confidence level of each one-sided bound.
          default: 0.95
        observed_only:
          type: boolean
          description: Evaluate the observed rates without confidence bounds, for a fixed regression suite.
          default: false
        single_look:
          type: boolean
          description: States that the threshold and the sample size were fixed before anyone saw the
            records, and that this is the only run. Bounds are then narrower.
          default: false
        per_group:
          anyOf:
          - type: boolean
          - type: array
            minItems: 1
            maxItems: 3
            items:
              type: string
              enum:
              - min_coverage
              - max_error_rate
              - max_error_increase
          description: Also apply every limit, or the listed limits, to each group.
          default: false
        fingerprint:
          type: string
          pattern: ^sha256:[0-9a-f]{64}$
          description: Reject the records unless they have this fingerprint.
      additionalProperties: false
    PolicyFields:
      title: PolicyFields
      description: A policy. In a result it has its defaults filled in.
      type: object
      properties:
        confidence:
          type: number
        fingerprint:
          type: string
        max_error_increase:
          type: number
        max_error_rate:
          type: number
        min_coverage:
          type: number
        observed_only:
          type: boolean
        per_group:
          anyOf:
          - type: boolean
          - type: array
            items:
              enum:
              - max_error_increase
              - max_error_rate
              - min_coverage
        single_look:
          type: boolean
      required:
      - max_error_rate
      - min_coverage
    Problem:
      title: Problem
      description: An error response, as in RFC 9457.
      type: object
      properties:
        columns:
          description: A file's columns, when one must be named.
          type: array
          items:
            type: string
        detail:
          type: string
        errors:
          description: 'On a 422: the first 20 errors.'
          type: array
          items:
            $ref: '#/components/schemas/FaultDocument'
        status:
          type: integer
        title:
          type: string
        type:
          type: string
      required:
      - detail
      - status
      - title
      - type
    ScoredRecord:
      type: object
      description: One answer. Either all records have an id, or none does and ids are positions from
        1.
      required:
      - score
      - correct
      properties:
        score:
          type:
          - number
          - 'null'
          description: A rank, not a probability. Null means that no answer was produced.
        correct:
          anyOf:
          - type:
            - boolean
            - 'null'
          - type: integer
            enum:
            - 0
            - 1
          description: Whether the answer is correct. Null means unlabelled.
        id:
          type:
          - string
          - integer
          maxLength: 256
          description: Unique, and returned as sent. 7 and "7" are the same id.
        group:
          type:
          - string
          - 'null'
          maxLength: 256
          description: A language, tenant or topic.
        repeats:
          type: integer
          minimum: 1
          maximum: 1000000000000000
          description: 'The number of records this row represents. Default: 1.'
        cluster:
          type:
          - string
          - integer
          - 'null'
          maxLength: 256
          description: Shared by records that are not independent, such as the turns of a conversation.
      additionalProperties: false
    Selection:
      title: Selection
      description: The records that a threshold selects. The threshold of a disabled group is null.
      type: object
      properties:
        correct:
          type: integer
        count:
          type: integer
        coverage:
          description: The share of all records that is selected, labelled or not.
          type: number
        error_rate:
          description: wrong / count. Null when count is 0.
          anyOf:
          - type: number
          - type: 'null'
        threshold:
          anyOf:
          - type: number
          - type: object
            additionalProperties:
              anyOf:
              - type: number
              - type: 'null'
          - type: 'null'
        wrong:
          type: integer
      required:
      - correct
      - count
      - coverage
      - error_rate
      - threshold
      - wrong
    Source:
      title: Source
      description: How the files were read. An option that was not used is omitted.
      type: object
      properties:
        columns:
          description: What each option named or defaulted to.
          type: object
          additionalProperties:
            anyOf:
            - type: string
            - type: array
              items:
                type: string
        encoding:
          type: string
        files:
          type: array
          items:
            type: string
        ignore_columns:
          type: array
          items:
            type: string
        labels:
          type: string
        labels_joined_by:
          enum:
          - id
          - position
        no_header:
          type: boolean
        records_at:
          type: string
        row_names:
          description: The first cell of each row was skipped.
          type: boolean
        rows:
          description: Records in the files, before `where`.
          type: integer
        sheet:
          anyOf:
          - type: string
          - type: 'null'
        skipped_rows:
          description: Title rows above the files' headers.
          type: integer
        treat:
          type: array
          items:
            type: string
        where:
          type: array
          items:
            type: string
      required:
      - columns
      - files
      - rows
      - sheet
      - treat
      - where
    Tally:
      title: Tally
      description: Labelled records, with repeats counted.
      type: object
      properties:
        correct:
          type: integer
        count:
          type: integer
        error_rate:
          description: wrong / count. Null when count is 0.
          anyOf:
          - type: number
          - type: 'null'
        wrong:
          type: integer
      required:
      - correct
      - count
      - error_rate
      - wrong
    ThresholdTable:
      type: object
      additionalProperties:
        type:
        - number
        - 'null'
      minProperties: 1
      maxProperties: 10000
      description: A threshold for each group. Null disables a group, and `default` applies to every group
        that is not listed.
      examples:
      - default: 0.8
        tr: 0.9
        fi: null
    TraceRequest:
      type: object
      description: Show which records each threshold change moves, and why the error rate changes.
      required:
      - records
      - thresholds
      properties:
        records:
          type: array
          minItems: 1
          items:
            $ref: '#/components/schemas/ScoredRecord'
          description: The answers, each with its score and label.
        rule:
          type: string
          enum:
          - '>='
          - '>'
          - <=
          - <
          description: A record is selected when `score RULE threshold`.
          default: '>='
        audited_at_random:
          type: boolean
          description: States that labels were sampled at one rate across all selected scores and groups.
            Without it, every selected record needs a label.
          default: false
        thresholds:
          type: array
          minItems: 1
          maxItems: 1000
          items:
            anyOf:
            - type: number
            - $ref: '#/components/schemas/ThresholdTable'
          description: Two or more thresholds, applied in order. Each may be stricter, looser or the same.
        baseline_threshold:
          anyOf:
          - type: number
          - $ref: '#/components/schemas/ThresholdTable'
          - type: 'null'
          description: Compare each of the thresholds with this one, and not with the one before.
        list_ids:
          type: string
          enum:
          - all
          - moved
          - none
          description: Which parts of a transition list their ids.
          default: all
      additionalProperties: false
    TraceResult:
      title: TraceResult
      description: A saved trace result is also a valid claim.
      type: object
      properties:
        dataset:
          $ref: '#/components/schemas/Dataset'
        notices:
          type: array
          items:
            $ref: '#/components/schemas/Notice'
        operation:
          description: The operation that made this result.
          type: string
        request:
          description: With its defaults, and without records or a claim.
          type: object
        rule:
          enum:
          - <
          - <=
          - '>'
          - '>='
        source:
          description: Null unless the records came as files or a table.
          anyOf:
          - $ref: '#/components/schemas/Source'
          - type: 'null'
        transitions:
          description: One per consecutive pair of thresholds.
          type: array
          items:
            $ref: '#/components/schemas/Transition'
        version:
          description: The version of thresholdtrace.
          type: string
      required:
      - dataset
      - notices
      - operation
      - request
      - rule
      - source
      - transitions
      - version
    TraceUpload:
      type: object
      required:
      - records
      - thresholds
      properties:
        records:
          type: array
          items:
            type: string
            format: binary
          description: 'The answers, each with its score and label. One file or several: delimited text,
            JSON, JSON Lines, Parquet, xlsx or NumPy arrays.'
          minItems: 1
        rule:
          type: string
          enum:
          - '>='
          - '>'
          - <=
          - <
          description: A record is selected when `score RULE threshold`.
          default: '>='
        audited_at_random:
          type: boolean
          description: States that labels were sampled at one rate across all selected scores and groups.
            Without it, every selected record needs a label.
          default: false
        thresholds:
          type: string
          description: Two or more thresholds, applied in order. Each may be stricter, looser or the same.
            Separated by commas. Repeat the part to add a table. A table is default=0.8,tr=0.9,fi=off,
            or JSON or YAML, as text or a file.
          examples:
          - 0.8,0.9
        baseline_threshold:
          type: string
          description: Compare each of the thresholds with this one, and not with the one before. A table
            is default=0.8,tr=0.9,fi=off, or JSON or YAML, as text or a file.
        list_ids:
          type: string
          enum:
          - all
          - moved
          - none
          description: Which parts of a transition list their ids.
          default: all
        score:
          type: string
          description: 'The score column. Default: score or confidence.'
        probabilities:
          type: array
          maxItems: 1000
          items:
            type: string
          description: 'Instead: one column per class, a column of lists, or a column with the probability
            of class 1.'
        logits:
          type: array
          maxItems: 1000
          items:
            type: string
          description: 'Instead: the same layouts, holding logits or log-probabilities.'
        correct:
          type: string
          description: 'A column where true means correct, or a condition such as grade>=4. Default: correct
            or is_correct.'
        wrong:
          type: string
          description: 'Instead: a column or a condition where true means wrong.'
        predicted:
          type: string
          description: 'Instead: a column of predictions, each correct when it equals `expected`.'
        expected:
          type: string
          description: The column of true answers.
        id:
          type: array
          maxItems: 1000
          items:
            type: string
          description: 'The id column; repeat it to join several with /. Default: id, else the position.'
        group:
          type: string
          description: 'The group column. Default: group, if any.'
        repeats:
          type: string
          description: 'The repeats column. Default: repeats, if any.'
        cluster:
          type: string
          description: 'A column shared by records that are not independent. Default: cluster, if any.'
        ignore_columns:
          type: array
          maxItems: 1000
          items:
            type: string
          description: A column not to use as the default for the field of the same name. Repeatable.
        score_is_confidence:
          type: boolean
          description: States that `score` is confidence in `predicted`, although it separates the two
            predicted classes as the probability of one class would.
          default: false
        labels:
          type: string
          format: binary
          description: A second file with the labels, joined on the id columns.
        where:
          type: array
          maxItems: 1000
          items:
            type: string
            pattern: ^[\s\S][^=<>]*[=<>][\s\S]*$
          description: Read only the rows that meet every condition, such as model=large or run>=3. Repeatable.
        treat:
          type: array
          maxItems: 1000
          items:
            type: string
            pattern: ^[\s\S]*=[^=]+$
          description: 'How to read a cell: as correct, wrong, blank, absent, a number or itself. COLUMN:TEXT=MEANING
            applies to one column. Repeatable.'
        records_at:
          type: string
          description: The dotted path of the list of records in a JSON document.
        sheet:
          type: string
          description: 'A workbook''s sheet. Default: the first visible one.'
        encoding:
          type: string
          description: The code page of text that is not Unicode, like cp1254.
        no_header:
          type: boolean
          description: The first row is data, and columns are named 1, 2, 3...
          default: false
      additionalProperties: false
    Transition:
      title: Transition
      description: 'Kept and removed partition `before`; kept and added partition `after`.


        `fixed`, `broken` and `answer_effect` are present when two versions are compared.'
      type: object
      properties:
        added:
          $ref: '#/components/schemas/Part'
        addition_effect:
          description: A part of error_rate_change.
          anyOf:
          - type: number
          - type: 'null'
        after:
          $ref: '#/components/schemas/Selection'
        answer_effect:
          description: A part of error_rate_change.
          anyOf:
          - type: number
          - type: 'null'
        before:
          $ref: '#/components/schemas/Selection'
        broken:
          $ref: '#/components/schemas/Altered'
        direction:
          description: Of the error rate, computed from integer counts.
          enum:
          - falls
          - rises
          - unchanged
          - undefined
        error_rate_change:
          description: After minus before. Null when either is.
          anyOf:
          - type: number
          - type: 'null'
        explanation:
          description: Why the rate moved, in plain sentences.
          type: string
        fixed:
          $ref: '#/components/schemas/Altered'
        groups:
          description: By name, with null last.
          type: array
          items:
            $ref: '#/components/schemas/GroupTransition'
        kept:
          $ref: '#/components/schemas/Part'
        mix_effect:
          description: A part of error_rate_change.
          anyOf:
          - type: number
          - type: 'null'
        reason:
          enum:
          - added_cleaner
          - added_dirtier
          - added_equal
          - answers_changed
          - empty_after
          - empty_before
          - nothing_moved
          - removed_and_added
          - removed_cleaner
          - removed_dirtier
          - removed_equal
        removal_effect:
          description: A part of error_rate_change.
          anyOf:
          - type: number
          - type: 'null'
        removed:
          $ref: '#/components/schemas/Part'
        within_effect:
          description: A part of error_rate_change.
          anyOf:
          - type: number
          - type: 'null'
      required:
      - added
      - addition_effect
      - after
      - before
      - direction
      - error_rate_change
      - explanation
      - kept
      - reason
      - removal_effect
      - removed
    Unmatched:
      title: Unmatched
      description: How many ids only one version has.
      type: object
      properties:
        baseline_only:
          type: integer
        new_only:
          type: integer
      required:
      - baseline_only
      - new_only
    VerifyRequest:
      type: object
      description: Check a trace that was made elsewhere against the records.
      required:
      - records
      - claim
      properties:
        records:
          type: array
          minItems: 1
          items:
            $ref: '#/components/schemas/ScoredRecord'
          description: The answers, each with its score and label.
        rule:
          type: string
          enum:
          - '>='
          - '>'
          - <=
          - <
          description: 'A record is selected when `score RULE threshold`. Default: the claim''s, else
            >=.'
        audited_at_random:
          type: boolean
          description: States that labels were sampled at one rate across all selected scores and groups.
            Without it, every selected record needs a label.
          default: false
        claim:
          $ref: '#/components/schemas/Claim'
          description: A trace result. Every field except the thresholds is optional.
        tolerance:
          type: number
          minimum: 0
          exclusiveMaximum: 1
          description: The maximum absolute error of a claimed rate.
          default: 0.0005
      additionalProperties: false
    VerifyResult:
      title: VerifyResult
      type: object
      properties:
        checked:
          description: How many values were compared.
          type: integer
        dataset:
          $ref: '#/components/schemas/Dataset'
        findings:
          description: The first 1,000 findings.
          type: array
          items:
            $ref: '#/components/schemas/Finding'
        findings_total:
          type: integer
        notices:
          type: array
          items:
            $ref: '#/components/schemas/Notice'
        operation:
          description: The operation that made this result.
          type: string
        passed:
          type: boolean
        request:
          description: With its defaults, and without records or a claim.
          type: object
        rule:
          enum:
          - <
          - <=
          - '>'
          - '>='
        source:
          description: Null unless the records came as files or a table.
          anyOf:
          - $ref: '#/components/schemas/Source'
          - type: 'null'
        verdict:
          enum:
          - fail
          - inconclusive
          - pass
        version:
          description: The version of thresholdtrace.
          type: string
      required:
      - checked
      - dataset
      - findings
      - findings_total
      - notices
      - operation
      - passed
      - request
      - rule
      - source
      - verdict
      - version
    VerifyUpload:
      type: object
      required:
      - records
      - claim
      properties:
        records:
          type: array
          items:
            type: string
            format: binary
          description: 'The answers, each with its score and label. One file or several: delimited text,
            JSON, JSON Lines, Parquet, xlsx or NumPy arrays.'
          minItems: 1
        rule:
          type: string
          enum:
          - '>='
          - '>'
          - <=
          - <
          description: 'A record is selected when `score RULE threshold`. Default: the claim''s, else
            >=.'
        audited_at_random:
          type: boolean
          description: States that labels were sampled at one rate across all selected scores and groups.
            Without it, every selected record needs a label.
          default: false
        claim:
          type: string
          description: A trace result. Every field except the thresholds is optional. As text or a file.
          examples:
          - '{"transitions": [{"before": {"threshold": 0.8, "error_rate": 0.25}, "after": {"threshold":
            0.9, "error_rate": 0.5}, "removed": {"ids": ["K3", "K4"]}}]}'
        tolerance:
          type: number
          minimum: 0
          exclusiveMaximum: 1
          description: The maximum absolute error of a claimed rate.
          default: 0.0005
        score:
          type: string
          description: 'The score column. Default: score or confidence.'
        probabilities:
          type: array
          maxItems: 1000
          items:
            type: string
          description: 'Instead: one column per class, a column of lists, or a column with the probability
            of class 1.'
        logits:
          type: array
          maxItems: 1000
          items:
            type: string
          description: 'Instead: the same layouts, holding logits or log-probabilities.'
        correct:
          type: string
          description: 'A column where true means correct, or a condition such as grade>=4. Default: correct
            or is_correct.'
        wrong:
          type: string
          description: 'Instead: a column or a condition where true means wrong.'
        predicted:
          type: string
          description: 'Instead: a column of predictions, each correct when it equals `expected`.'
        expected:
          type: string
          description: The column of true answers.
        id:
          type: array
          maxItems: 1000
          items:
            type: string
          description: 'The id column; repeat it to join several with /. Default: id, else the position.'
        group:
          type: string
          description: 'The group column. Default: group, if any.'
        repeats:
          type: string
          description: 'The repeats column. Default: repeats, if any.'
        cluster:
          type: string
          description: 'A column shared by records that are not independent. Default: cluster, if any.'
        ignore_columns:
          type: array
          maxItems: 1000
          items:
            type: string
          description: A column not to use as the default for the field of the same name. Repeatable.
        score_is_confidence:
          type: boolean
          description: States that `score` is confidence in `predicted`, although it separates the two
            predicted classes as the probability of one class would.
          default: false
        labels:
          type: string
          format: binary
          description: A second file with the labels, joined on the id columns.
        where:
          type: array
          maxItems: 1000
          items:
            type: string
            pattern: ^[\s\S][^=<>]*[=<>][\s\S]*$
          description: Read only the rows that meet every condition, such as model=large or run>=3. Repeatable.
        treat:
          type: array
          maxItems: 1000
          items:
            type: string
            pattern: ^[\s\S]*=[^=]+$
          description: 'How to read a cell: as correct, wrong, blank, absent, a number or itself. COLUMN:TEXT=MEANING
            applies to one column. Repeatable.'
        records_at:
          type: string
          description: The dotted path of the list of records in a JSON document.
        sheet:
          type: string
          description: 'A workbook''s sheet. Default: the first visible one.'
        encoding:
          type: string
          description: The code page of text that is not Unicode, like cp1254.
        no_header:
          type: boolean
          description: The first row is data, and columns are named 1, 2, 3...
          default: false
      additionalProperties: false
