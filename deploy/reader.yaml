# What `berth --live` and `berth policy status` read. It allows no write, and no Secret or ConfigMap.
#
#   kubectl apply -f reader.yaml
#   kubectl create clusterrolebinding berth-readers --clusterrole berth-reader --group GROUP
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: berth-reader
rules:
  - {apiGroups: [""], resources: [namespaces, nodes, persistentvolumeclaims, pods], verbs: [get, list]}
  - apiGroups: [resource.k8s.io]
    resources: [deviceclasses, devicetaintrules, resourceclaims, resourceclaimtemplates, resourceslices]
    verbs: [get, list]
  - {apiGroups: [apps], resources: [deployments, statefulsets], verbs: [get, list]}
  - {apiGroups: [scheduling.k8s.io], resources: [priorityclasses], verbs: [get, list]}
  - {apiGroups: [modelplane.ai], resources: [inferenceclasses, inferenceclusters, modeldeployments], verbs: [get, list]}
  - {apiGroups: [berth.dev], resources: [blocktopologies, policymodules], verbs: [get, list]}
