# The three services.
apiVersion: apps/v1
kind: Deployment
metadata: {name: any}
spec:
  template:
    spec:
      containers:
        - name: main
          env:
            - {name: RANKLOOP_LISTEN, value: "0.0.0.0:50051"}
            - {name: RANKLOOP_SECRETS_DIR, value: /run/secrets/rankloop}
            # The network policies guard this port. The overlay `mutual-tls` encrypts it too.
            - {name: RANKLOOP_ALLOW_PLAINTEXT, value: "true"}
          ports:
            - {name: grpc, containerPort: 50051}
          # A service listens once it has migrated its database.
          startupProbe:
            tcpSocket: {port: grpc}
            periodSeconds: 2
            failureThreshold: 300
          # The gRPC check fails while the database is down, which a restart would not cure.
          livenessProbe:
            tcpSocket: {port: grpc}
          readinessProbe:
            grpc: {port: 50051}
            periodSeconds: 2
            timeoutSeconds: 2
