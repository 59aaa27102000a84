apiVersion: apps/v1
kind: Deployment
metadata:
  name: tollkeeper
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  template:
    spec:
      automountServiceAccountToken: false
      # They would be TOLLKEEPER_* variables, which the programs read as settings.
      enableServiceLinks: false
      # Beyond drain_delay and drain_timeout, so that publishes can finish.
      terminationGracePeriodSeconds: 120
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: tollkeeper}
      containers:
        - name: tollkeeperd
          image: tollkeeper
          ports:
            - {name: grpc, containerPort: 7433}
            - {name: https, containerPort: 7434}
          startupProbe:
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
            periodSeconds: 2
            failureThreshold: 150
          # A restart would not mend the store, so only readiness depends on it.
          livenessProbe:
            httpGet: {path: /healthz, port: https, scheme: HTTPS}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: https, scheme: HTTPS}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 2
          resources:
            requests: {cpu: "1", memory: 3Gi}
            limits: {memory: 3Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: settings, mountPath: /etc/tollkeeper, readOnly: true}
            - {name: data, mountPath: /srv/tollkeeper}
            - {name: home, mountPath: /var/lib/tollkeeper}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: settings
          projected:
            defaultMode: 0440
            sources:
              - configMap: {name: tollkeeper-settings}
              - secret: {name: tollkeeper-tls}
              - secret: {name: tollkeeper-secrets}
        - name: data
          persistentVolumeClaim: {claimName: tollkeeper-data}
        - {name: home, emptyDir: {}}
        - {name: tmp, emptyDir: {}}
