apiVersion: apps/v1
kind: Deployment
metadata:
  name: thresholdtrace
  labels:
    app.kubernetes.io/name: thresholdtrace
spec:
  # No `replicas`: each apply would undo the autoscaler's choice.
  selector:
    matchLabels:
      app.kubernetes.io/name: thresholdtrace
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  template:
    metadata:
      labels:
        app.kubernetes.io/name: thresholdtrace
    spec:
      automountServiceAccountToken: false
      # A Service of our name would add THRESHOLDTRACE_* variables that are no settings.
      enableServiceLinks: false
      # The preStop pause, then THRESHOLDTRACE_WORK_SECONDS (60) for accepted requests, then a margin.
      terminationGracePeriodSeconds: 80
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: thresholdtrace
      containers:
        - name: thresholdtrace
          # Set your own build with `kustomize edit set image`.
          image: thresholdtrace:local
          ports:
            - name: http
              containerPort: 8000
          env:
            # Fixed, so that raising the CPU limit cannot outgrow the memory limit.
            - name: THRESHOLDTRACE_WORKERS
              value: "2"
            - name: THRESHOLDTRACE_TOKENS_FILE
              value: /etc/thresholdtrace/tokens
          # docs/guides/run-the-service.md derives these. Memory is reserved in full because it is
          # used in bursts.
          resources:
            requests:
              cpu: "1"
              memory: 3584Mi
              ephemeral-storage: 7Gi
            limits:
              cpu: "2"
              memory: 3584Mi
              ephemeral-storage: 8Gi
          startupProbe:
            httpGet:
              path: /healthz
              port: http
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 30
          readinessProbe:
            httpGet:
              path: /healthz
              port: http
            periodSeconds: 5
            timeoutSeconds: 3
            failureThreshold: 3
          # Patient, because restarting a pod that is only busy sends its load to the others.
          livenessProbe:
            httpGet:
              path: /healthz
              port: http
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          lifecycle:
            # Nodes keep sending connections for some seconds after a pod is told to stop.
            preStop:
              exec:
                command: [sleep, "10"]
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: tmp
              mountPath: /tmp
            - name: tokens
              mountPath: /etc/thresholdtrace
              readOnly: true
      volumes:
        # On disk: with `medium: Memory`, waiting bodies would count against the memory limit.
        - name: tmp
          emptyDir:
            sizeLimit: 7Gi
        # Not optional: without the Secret or its key the pod does not start, so it is never open.
        - name: tokens
          secret:
            secretName: thresholdtrace
            items:
              - key: tokens
                path: tokens
