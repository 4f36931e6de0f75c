# No secret, no configuration and no service account.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: earmark-worker
spec:
  replicas: 2
  strategy:
    rollingUpdate: { maxUnavailable: 0, maxSurge: 1 }
  selector:
    matchLabels: &labels { app.kubernetes.io/name: earmark, app.kubernetes.io/component: worker }
  template:
    metadata:
      labels: *labels
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      terminationGracePeriodSeconds: 110
      securityContext:
        runAsNonRoot: true
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: worker
          image: earmark
          # Each turn brings its api's pod address. --api opens that port in the sandbox, whatever the address.
          args: [serve, --role, worker, --listen, "0.0.0.0:50052", --api, "http://0.0.0.0:50051"]
          ports:
            - { name: grpc, containerPort: 50052 }
          resources:
            requests: { cpu: 250m, memory: 64Mi }
            limits: { memory: 512Mi }
          readinessProbe:
            tcpSocket: { port: grpc }
            periodSeconds: 2
          lifecycle:
            preStop: { exec: { command: [sleep, "5"] } }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
---
apiVersion: v1
kind: Service
metadata:
  name: earmark-worker
spec:
  selector: { app.kubernetes.io/name: earmark, app.kubernetes.io/component: worker }
  ports:
    - { name: grpc, port: 50052, targetPort: grpc }
