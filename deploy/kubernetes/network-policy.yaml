# A worker hears only from the api and reaches only the api's gRPC port. It has no DNS.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: earmark-worker
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/name: earmark, app.kubernetes.io/component: worker }
  policyTypes: [Ingress, Egress]
  ingress:
    - from: &api
        - podSelector:
            matchLabels: { app.kubernetes.io/name: earmark, app.kubernetes.io/component: api }
      ports: [{ protocol: TCP, port: 50052 }]
  egress:
    - to: *api
      ports: [{ protocol: TCP, port: 50051 }]
---
# The gRPC port is for Earmark's own pods. Add your services that call it directly.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: earmark-api
spec:
  podSelector:
    matchLabels: { app.kubernetes.io/name: earmark, app.kubernetes.io/component: api }
  policyTypes: [Ingress]
  ingress:
    - ports: [{ protocol: TCP, port: 8080 }]
    - from:
        - podSelector:
            matchLabels: { app.kubernetes.io/name: earmark }
      ports: [{ protocol: TCP, port: 50051 }]
    - from:
        - namespaceSelector:
            matchLabels: { kubernetes.io/metadata.name: monitoring }
      ports: [{ protocol: TCP, port: 9090, endPort: 9091 }]
