# One private node on SQLite, which lists the cluster's A2A Services. See docs/deploying.md.
# Set the image and the public URL before you apply it.
apiVersion: v1
kind: Namespace
metadata:
  name: agentdex
  labels:
    pod-security.kubernetes.io/enforce: restricted
    pod-security.kubernetes.io/warn: restricted
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: agentdex
  namespace: agentdex
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: agentdex
rules:
  - apiGroups: [""]
    resources: [services]
    verbs: [list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: agentdex
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: agentdex}
subjects:
  - {kind: ServiceAccount, name: agentdex, namespace: agentdex}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: agentdex
  namespace: agentdex
data:
  agentdex.toml: |
    [kubernetes]
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: agentdex
  namespace: agentdex
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 10Gi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: agentdex
  namespace: agentdex
spec:
  replicas: 1
  # Only one process may use a data folder.
  strategy: {type: Recreate}
  selector:
    matchLabels: {app.kubernetes.io/name: agentdex}
  template:
    metadata:
      labels: {app.kubernetes.io/name: agentdex}
    spec:
      serviceAccountName: agentdex
      # Service links would add variables whose names also start with AGENTDEX_.
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        runAsGroup: 10001
        fsGroup: 10001
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: agentdex
          image: images.corp.example/agentdex:latest
          env:
            - {name: AGENTDEX_PUBLIC_URL, value: "https://agents.corp.example"}
            - {name: AGENTDEX_PRIVATE, value: "true"}
            - {name: AGENTDEX_CONFIG, value: /etc/agentdex/agentdex.toml}
            - {name: AGENTDEX_DATA_DIR, value: /data/agentdex}
            # The addresses of the ingress controller's pods:
            # - {name: AGENTDEX_TRUSTED_PROXY, value: 10.8.0.0/24}
          ports:
            - {name: http, containerPort: 8080}
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            failureThreshold: 150
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            timeoutSeconds: 5
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 500m, memory: 1Gi}
            limits: {memory: 3Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: config, mountPath: /etc/agentdex, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - {name: data, persistentVolumeClaim: {claimName: agentdex}}
        - {name: config, configMap: {name: agentdex}}
        - {name: tmp, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata:
  name: agentdex
  namespace: agentdex
spec:
  selector: {app.kubernetes.io/name: agentdex}
  ports:
    - {name: http, port: 80, targetPort: http}
