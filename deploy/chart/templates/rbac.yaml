apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ .Release.Name | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "berth.labels" . | nindent 4 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ .Release.Name | quote }}
  labels: {{- include "berth.labels" . | nindent 4 }}
rules:
  # Placement
  - apiGroups: [apiextensions.k8s.io]
    resources: [customresourcedefinitions]
    resourceNames: [inferenceclasses.modelplane.ai, inferenceclusters.modelplane.ai, modeldeployments.modelplane.ai]
    verbs: [list, watch]
  - {apiGroups: [modelplane.ai], resources: [inferenceclasses, inferenceclusters, modeldeployments], verbs: [list, watch]}
  - apiGroups: [modelplane.ai]
    resources: [inferenceclasses/status, inferenceclusters/status, modeldeployments/status]
    verbs: [patch]
  - {apiGroups: [""], resources: [nodes, persistentvolumeclaims], verbs: [list, watch]}
  # A pod is patched only to tell its Deployment that it is the one to remove.
  - {apiGroups: [""], resources: [pods], verbs: [list, watch, patch]}
  - {apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: [list, watch]}
  - apiGroups: [resource.k8s.io]
    resources: [deviceclasses, devicetaintrules, resourceclaims, resourceslices]
    verbs: [list, watch]
  - {apiGroups: [resource.k8s.io], resources: [resourceclaimtemplates], verbs: [list, watch, create, patch, delete]}
  - {apiGroups: [apps], resources: [deployments, statefulsets], verbs: [list, watch, create, patch, delete]}
  - {apiGroups: [""], resources: [services], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [resource.nvidia.com], resources: [computedomains], verbs: [list, watch, create, patch, delete]}

  # Topology
  - {apiGroups: [berth.dev], resources: [blocktopologies], verbs: [list, watch]}
  - {apiGroups: [berth.dev], resources: [blocktopologies/status], verbs: [patch]}
  - {apiGroups: [""], resources: [nodes], verbs: [list, watch, patch]}

  # Policy and Events
  - {apiGroups: [berth.dev], resources: [policymodules], verbs: [list, watch]}
  - {apiGroups: [berth.dev], resources: [policymodules/status], verbs: [patch]}
  - {apiGroups: [events.k8s.io], resources: [events], verbs: [create]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: {{ .Release.Name | quote }}
  labels: {{- include "berth.labels" . | nindent 4 }}
{{ include "berth.binding" (dict "kind" "ClusterRole" "name" .Release.Name "release" .Release) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ .Release.Name }}-lease
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "berth.labels" . | nindent 4 }}
rules:
  - {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
  - {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [berth-controller], verbs: [get, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ .Release.Name }}-lease
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "berth.labels" . | nindent 4 }}
{{ include "berth.binding" (dict "kind" "Role" "name" (print .Release.Name "-lease") "release" .Release) }}
{{- range append .Values.configMapNamespaces .Release.Namespace | uniq }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: {{ $.Release.Name }}-configmaps
  namespace: {{ . | quote }}
  labels: {{- include "berth.labels" $ | nindent 4 }}
rules:
  - {apiGroups: [""], resources: [configmaps], verbs: [list, watch, create, update]}
  - {apiGroups: [""], resources: [pods], verbs: [list, watch]}
  - {apiGroups: [slinky.slurm.net], resources: [controllers], verbs: [list, watch]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: {{ $.Release.Name }}-configmaps
  namespace: {{ . | quote }}
  labels: {{- include "berth.labels" $ | nindent 4 }}
{{ include "berth.binding" (dict "kind" "Role" "name" (print $.Release.Name "-configmaps") "release" $.Release) }}
{{- end }}
