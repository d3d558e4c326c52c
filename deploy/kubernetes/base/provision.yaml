# Makes each service's database and role. It is the only pod that sees the administrator's URL.
apiVersion: batch/v1
kind: Job
metadata: {name: provision}
spec:
  # A Job can't be changed, so it makes way for that of the next release.
  ttlSecondsAfterFinished: 600
  template:
    metadata:
      labels: {app.kubernetes.io/name: provision}
    spec:
      restartPolicy: OnFailure
      containers:
        - name: main
          image: rankloop-ingest:0.1.0
          command: [rankloop, provision, /run/secrets/rankloop]
          resources:
            requests: {cpu: 100m, memory: 128Mi}
            limits: {memory: 256Mi}
      volumes:
        - name: secrets
          secret:
            secretName: rankloop
            items:
              - {key: admin_database_url, path: admin_database_url}
              - {key: ingest_database_url, path: ingest_database_url}
              - {key: review_database_url, path: review_database_url}
              - {key: ranking_database_url, path: ranking_database_url}
