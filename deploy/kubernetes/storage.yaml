# The files backend, which every replica must see at the same path.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: tollkeeper-data
spec:
  accessModes: [ReadWriteMany]
  resources:
    requests: {storage: 100Gi}
