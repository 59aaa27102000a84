apiVersion: v1
kind: Service
metadata:
  name: tollkeeper
spec:
  ports:
    - {name: grpc, port: 7433, targetPort: grpc}
    - {name: https, port: 7434, targetPort: https}
