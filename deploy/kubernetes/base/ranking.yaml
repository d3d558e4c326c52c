apiVersion: apps/v1
kind: Deployment
metadata: {name: ranking}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: ranking}
  template:
    metadata:
      labels: {app.kubernetes.io/name: ranking}
    spec:
      containers:
        - name: main
          image: rankloop-ranking:0.1.0
          env:
            - {name: RANKLOOP_INGEST_ADDRESS, value: "ingest:50051"}
            - {name: RANKLOOP_MODEL_MEMORY_MB, value: "1536"}
          resources:
            # The models run a thread for each core of the limit; indexes take a third of the memory.
            requests: {cpu: "2", memory: 4Gi}
            limits: {cpu: "2", memory: 4Gi}
          volumeMounts:
            - {name: models, mountPath: /models}
      volumes:
        - name: models
          emptyDir: {sizeLimit: 8Gi}
        - name: secrets
          secret:
            secretName: rankloop
            items:
              - {key: ranking_database_url, path: RANKLOOP_DATABASE_URL}
              - {key: service_token, path: RANKLOOP_SERVICE_TOKEN}
---
# Headless, so that callers see each replica, and spread their calls.
apiVersion: v1
kind: Service
metadata: {name: ranking}
spec:
  clusterIP: None
  selector: {app.kubernetes.io/name: ranking}
  ports: [{name: grpc, port: 50051}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: ranking}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: ranking}
