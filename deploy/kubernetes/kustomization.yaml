# Two replicas on a PostgreSQL of yours. docs/operations.md says which secrets to create first.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
labels:
  - pairs: {app.kubernetes.io/name: tollkeeper}
    includeSelectors: true
resources:
  - deployment.yaml
  - disruption-budget.yaml
  - service.yaml
  - storage.yaml
configMapGenerator:
  - name: tollkeeper-settings
    files: [settings.toml]
images:
  - name: tollkeeper
    newTag: 0.1.0
