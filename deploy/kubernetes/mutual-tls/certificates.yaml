apiVersion: apps/v1
kind: Deployment
metadata: {name: any}
spec:
  template:
    spec:
      containers:
        - name: main
          env:
            - {name: RANKLOOP_ALLOW_PLAINTEXT, value: "false"}
            - {name: RANKLOOP_PEER_CA_FILE, value: /run/secrets/peers/ca.crt}
            - {name: RANKLOOP_PEER_CERT_FILE, value: /run/secrets/peers/tls.crt}
            - {name: RANKLOOP_PEER_KEY_FILE, value: /run/secrets/peers/tls.key}
          volumeMounts:
            - {name: peers, mountPath: /run/secrets/peers, readOnly: true}
      volumes:
        - name: peers
          secret: {secretName: rankloop-peers}
