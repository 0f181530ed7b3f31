# Three instances in one group. Build the image from the Dockerfile, set it and the brokers below, then:
#   kubectl create secret generic corvid --from-literal=token=... --from-literal=read-token=...
#   kubectl apply -f deploy/statefulset.yaml
apiVersion: v1
kind: Service
metadata:
  name: corvid
  labels: {app: corvid}
spec:
  selector: {app: corvid}
  ports: [{name: http, port: 7420}]
---
# Scrape this one, which lists the instances that are not ready too.
apiVersion: v1
kind: Service
metadata:
  name: corvid-instances
  labels: {app: corvid}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {app: corvid}
  ports: [{name: http, port: 7420}]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: corvid
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: corvid}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: corvid
spec:
  serviceName: corvid-instances
  replicas: 3
  podManagementPolicy: Parallel
  selector:
    matchLabels: {app: corvid}
  template:
    metadata:
      labels: {app: corvid}
    spec:
      # The Service would otherwise fill the environment with CORVID_ variables of its own.
      enableServiceLinks: false
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 120
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app: corvid}
      containers:
        - name: corvid
          image: corvid:latest
          # The volume's root may hold lost+found, and a data directory must hold nothing else.
          args: [serve, --data=/data/graph, --listen=0.0.0.0:7420, --brokers=kafka:9092, --topic=edges, --group=corvid, --log-format=json]
          env:
            - name: CORVID_TOKEN
              valueFrom:
                secretKeyRef: {name: corvid, key: token}
            - name: CORVID_READ_TOKEN
              valueFrom:
                secretKeyRef: {name: corvid, key: read-token}
          ports: [{name: http, containerPort: 7420}]
          # Corvid takes three quarters of the limit as its --memory.
          resources:
            requests: {cpu: "2", memory: 4Gi}
            limits: {memory: 4Gi}
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts: [{name: data, mountPath: /data}]
  volumeClaimTemplates:
    - metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests: {storage: 50Gi}
