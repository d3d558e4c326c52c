# Serves other hosts, over TLS. Put the certificate chain and its key in deploy/secrets, then:
# docker compose -f docker-compose.yml -f deploy/compose.tls.yml up --build --wait
services:
  gateway:
    ports: !override ["${RANKLOOP_PORT:-443}:8080"]
    environment:
      RANKLOOP_ALLOW_PLAINTEXT: "false"
      RANKLOOP_TLS_CERT_FILE: /run/secrets/tls.crt
      RANKLOOP_TLS_KEY_FILE: /run/secrets/tls.key
    secrets: [tls.crt, tls.key]

secrets:
  tls.crt: {file: deploy/secrets/tls.crt}
  tls.key: {file: deploy/secrets/tls.key}
