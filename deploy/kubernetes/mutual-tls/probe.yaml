# Kubernetes' gRPC probe can't show a certificate. The gateway still checks each replica's health.
apiVersion: apps/v1
kind: Deployment
metadata: {name: any}
spec:
  template:
    spec:
      containers:
        - name: main
          readinessProbe:
            grpc: null
            tcpSocket: {port: grpc}
