# Fill in the image, and provide the claim gate-records and the ConfigMap gate-policy.
# A Rollout's first creation skips its steps, so this judges only the updates after it.
apiVersion: argoproj.io/v1alpha1
kind: AnalysisTemplate
metadata:
  name: threshold-gate
spec:
  args:
    - name: threshold
    - name: baseline-threshold
  metrics:
    - name: threshold-gate
      provider:
        job:
          spec:
            backoffLimit: 0 # a verdict is final, and a retry would only delay it
            activeDeadlineSeconds: 600
            template:
              spec:
                restartPolicy: Never
                automountServiceAccountToken: false
                containers:
                  - name: gate
                    image: YOUR_REGISTRY/thresholdtrace:YOUR_TAG
                    command:
                      - thresholdtrace
                      - gate
                      - /records/records.csv
                      - --threshold={{args.threshold}}
                      - --baseline-threshold={{args.baseline-threshold}}
                      - --policy=/policy/policy.yaml
                    resources:
                      requests: {cpu: 250m, memory: 256Mi}
                      limits: {memory: 1Gi}
                    securityContext:
                      allowPrivilegeEscalation: false
                      capabilities: {drop: [ALL]}
                      readOnlyRootFilesystem: true
                      runAsNonRoot: true
                      runAsUser: 10001
                      seccompProfile: {type: RuntimeDefault}
                    volumeMounts:
                      - {name: records, mountPath: /records, readOnly: true}
                      - {name: policy, mountPath: /policy, readOnly: true}
                      - {name: temporary, mountPath: /tmp}
                volumes:
                  - name: records
                    persistentVolumeClaim: {claimName: gate-records, readOnly: true}
                  - name: policy
                    configMap: {name: gate-policy}
                  - name: temporary
                    emptyDir: {}
