apiVersion: apps/v1
kind: Deployment
metadata: {name: gateway}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: gateway}
  template:
    metadata:
      labels: {app.kubernetes.io/name: gateway}
      annotations: {prometheus.io/path: /stats/prometheus}
    spec:
      containers:
        - name: main
          image: rankloop-gateway:0.1.0
          env:
            - {name: RANKLOOP_LISTEN, value: "0.0.0.0:8080"}
            - {name: RANKLOOP_TLS_CERT_FILE, value: /run/secrets/rankloop/tls.crt}
            - {name: RANKLOOP_TLS_KEY_FILE, value: /run/secrets/rankloop/tls.key}
            - {name: RANKLOOP_INGEST_ADDRESS, value: "ingest:50051"}
            - {name: RANKLOOP_REVIEW_ADDRESS, value: "review:50051"}
            - {name: RANKLOOP_RANKING_ADDRESS, value: "ranking:50051"}
          ports:
            - {name: https, containerPort: 8080}
          resources:
            requests: {cpu: 250m, memory: 128Mi}
            limits: {memory: 1Gi}
          # Not /readyz: one service being down must not take the other two out of reach.
          readinessProbe:
            httpGet: {path: /livez, port: https, scheme: HTTPS}
            periodSeconds: 2
          livenessProbe:
            httpGet: {path: /livez, port: https, scheme: HTTPS}
            initialDelaySeconds: 10
      volumes:
        - name: secrets
          secret: {secretName: rankloop-tls}
---
apiVersion: v1
kind: Service
metadata: {name: gateway}
spec:
  selector: {app.kubernetes.io/name: gateway}
  ports: [{name: https, port: 443, targetPort: https}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: {name: gateway}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: gateway}
