# These add ModelDeployments to Kubernetes' own `view`, `edit` and `admin` roles.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .Release.Name }}-view
  labels: {{- include "berth.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [modelplane.ai]
    resources: [modeldeployments, modeldeployments/scale, modeldeployments/status]
    verbs: [get, list, watch]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .Release.Name }}-edit
  labels: {{- include "berth.labels" . | nindent 4 }}
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - apiGroups: [modelplane.ai]
    resources: [modeldeployments, modeldeployments/scale]
    verbs: [create, delete, deletecollection, patch, update]
