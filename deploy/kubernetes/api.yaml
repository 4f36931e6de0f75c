# Each api has a gateway beside it. A gateway keeps one connection to its api, so behind a Service of their own
# the apis would be loaded unevenly, and a draining one would keep its gateways.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: earmark-api
spec:
  replicas: 2
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  selector:
    matchLabels: &labels { app.kubernetes.io/name: earmark, app.kubernetes.io/component: api }
  template:
    metadata:
      labels: *labels
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # Longer than the preStop sleep and api.drain_timeout together.
      terminationGracePeriodSeconds: 110
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: { matchLabels: *labels }
      volumes:
        - name: config
          configMap: { name: earmark }
      containers:
        - name: api
          image: earmark
          args: [serve, --role, api, --config, /etc/earmark/earmark.toml]
          envFrom:
            - secretRef: { name: earmark }
          env:
            - name: POD_IP
              valueFrom: { fieldRef: { fieldPath: status.podIP } }
            - { name: EARMARK_API__ADVERTISE, value: "$(POD_IP):50051" }
            - { name: EARMARK_API__WORKERS, value: '["http://earmark-worker:50052"]' }
            - { name: EARMARK_THREADS, value: "2" }
            # Required: replicas must share their database and their files.
            - name: EARMARK_DATABASE__URL
              valueFrom: { secretKeyRef: { name: earmark, key: DATABASE_URL } }
            - name: EARMARK_BLOBS__URL
              valueFrom: { secretKeyRef: { name: earmark, key: BLOBS_URL } }
          ports:
            - { name: grpc, containerPort: 50051 }
            - { name: api-metrics, containerPort: 9090 }
          resources:
            requests: { cpu: "1", memory: 256Mi }
            limits: { memory: 2Gi }
          livenessProbe:
            httpGet: { path: /metrics, port: api-metrics }
            timeoutSeconds: 5
          volumeMounts: &config
            - { name: config, mountPath: /etc/earmark, readOnly: true }
          # Lets the Service forget this pod before it starts to refuse.
          lifecycle: &lifecycle
            preStop: { exec: { command: [sleep, "5"] } }
          securityContext: &confined
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
        - name: gateway
          image: earmark
          args: [serve, --role, gateway, --config, /etc/earmark/earmark.toml]
          env:
            - { name: EARMARK_TELEMETRY__METRICS_LISTEN, value: "0.0.0.0:9091" }
            - { name: EARMARK_THREADS, value: "1" }
          ports:
            - { name: http, containerPort: 8080 }
            - { name: gateway-metrics, containerPort: 9091 }
          resources:
            requests: { cpu: 500m, memory: 128Mi }
            limits: { memory: 1Gi }
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 2
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
          volumeMounts: *config
          lifecycle: *lifecycle
          securityContext: *confined
---
apiVersion: v1
kind: Service
metadata:
  name: earmark
spec:
  selector: { app.kubernetes.io/name: earmark, app.kubernetes.io/component: api }
  ports:
    - { name: http, port: 80, targetPort: http }
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: earmark-api
spec:
  maxUnavailable: 1
  selector:
    matchLabels: { app.kubernetes.io/name: earmark, app.kubernetes.io/component: api }
