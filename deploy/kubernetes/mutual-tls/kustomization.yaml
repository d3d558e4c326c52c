# The parts prove themselves to each other by TLS. Needs the Secret `rankloop-peers`.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [../base]
patches:
  - path: certificates.yaml
    target: {kind: Deployment}
  - path: probe.yaml
    target: {kind: Deployment, name: ingest|review|ranking}
