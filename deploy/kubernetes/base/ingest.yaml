apiVersion: apps/v1
kind: Deployment
metadata: {name: ingest}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: ingest}
  template:
    metadata:
      labels: {app.kubernetes.io/name: ingest}
    spec:
      containers:
        - name: main
          image: rankloop-ingest:0.1.0
          env:
            - {name: RANKLOOP_REVIEW_ADDRESS, value: "review:50051"}
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {memory: 1Gi}
      volumes:
        - name: secrets
          secret:
            secretName: rankloop
            items:
              - {key: ingest_database_url, path: RANKLOOP_DATABASE_URL}
              - {key: service_token, path: RANKLOOP_SERVICE_TOKEN}
              - {key: operator_key, path: RANKLOOP_OPERATOR_KEY}
---
# Headless, so that callers see each replica, and spread their calls.
apiVersion: v1
kind: Service
metadata: {name: ingest}
spec:
  clusterIP: None
  selector: {app.kubernetes.io/name: ingest}
  ports: [{name: grpc, port: 50051}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: ingest}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: ingest}
