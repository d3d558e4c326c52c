# Every part: two replicas, replaced one at a time.
apiVersion: apps/v1
kind: Deployment
metadata: {name: any}
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  template:
    metadata:
      annotations:
        prometheus.io/scrape: "true"
        prometheus.io/port: "9090"
    spec:
      # The pause below, and the 20 s in which a service finishes its calls.
      terminationGracePeriodSeconds: 45
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchExpressions: [{key: pod-template-hash, operator: Exists}]
          matchLabelKeys: [app.kubernetes.io/name]
      containers:
        - name: main
          env:
            - {name: RANKLOOP_METRICS_LISTEN, value: "0.0.0.0:9090"}
          ports:
            - {name: metrics, containerPort: 9090}
          # Callers learn that the pod is leaving before it stops answering.
          lifecycle:
            preStop:
              sleep: {seconds: 15}
