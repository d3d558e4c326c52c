# Needs the Secrets `rankloop` and `rankloop-tls`, and a PostgreSQL: see docs/operations.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: rankloop
labels:
  - pairs: {app.kubernetes.io/part-of: rankloop}
resources:
  - gateway.yaml
  - ingest.yaml
  - review.yaml
  - ranking.yaml
  - provision.yaml
  - network-policies.yaml
patches:
  - path: patches/hardened.yaml
    target: {kind: Deployment|Job}
  - path: patches/replicated.yaml
    target: {kind: Deployment}
  - path: patches/service.yaml
    target: {kind: Deployment, name: ingest|review|ranking}
