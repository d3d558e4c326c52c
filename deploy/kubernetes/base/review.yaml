apiVersion: apps/v1
kind: Deployment
metadata: {name: review}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: review}
  template:
    metadata:
      labels: {app.kubernetes.io/name: review}
    spec:
      containers:
        - name: main
          image: rankloop-review:0.1.0
          env:
            - {name: RANKLOOP_INGEST_ADDRESS, value: "ingest:50051"}
          resources:
            requests: {cpu: 250m, memory: 256Mi}
            limits: {memory: 1Gi}
      volumes:
        - name: secrets
          secret:
            secretName: rankloop
            items:
              - {key: review_database_url, path: RANKLOOP_DATABASE_URL}
              - {key: service_token, path: RANKLOOP_SERVICE_TOKEN}
---
# Headless, so that callers see each replica, and spread their calls.
apiVersion: v1
kind: Service
metadata: {name: review}
spec:
  clusterIP: None
  selector: {app.kubernetes.io/name: review}
  ports: [{name: grpc, port: 50051}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: review}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: review}
