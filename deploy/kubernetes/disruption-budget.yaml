apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: tollkeeper
spec:
  minAvailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: tollkeeper}
