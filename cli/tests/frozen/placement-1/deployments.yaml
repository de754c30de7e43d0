# Every field that the digest of a demand covers.
apiVersion: modelplane.ai/v1alpha1
kind: ModelDeployment
metadata: {name: chat}
spec:
  replicas: 2
  template:
    spec:
      engines:
      - name: main
        members:
        - nodeSelector:
            devices:
            - name: gpu
              firstAvailable:
              - name: none
                allocationMode: All
                selectors: [{cel: 'device.driver == "gpu.amd.com"'}]
                capacity: {requests: {memory: 10Gi}}
              - name: one
                count: 1
                selectors: [{cel: 'device.driver == "gpu.nvidia.com" && device.attributes["gpu.nvidia.com"].model == "H100"'}]
                tolerations: [{key: degraded, operator: Equal, value: "yes", effect: NoExecute, tolerationSeconds: 60}]
            - {name: nic, selectors: [{cel: 'device.driver == "nic.nvidia.com"'}]}
            constraints: [{requests: [gpu], matchAttribute: gpu.nvidia.com/model}]
            config: [{requests: [gpu], opaque: {driver: gpu.nvidia.com, parameters: {sharing: {slices: 2}}}}]
          template:
            metadata: {labels: {app: chat}}
            spec:
              terminationGracePeriodSeconds: 0
              containers: [{name: engine, image: chat, resources: {requests: {cpu: "0.5"}}}]
---
# The short shape. Its template names a pool that the release replaced.
apiVersion: modelplane.ai/v1alpha1
kind: ModelDeployment
metadata: {name: short}
spec:
  nodeSelector: {devices: [{name: gpu, selectors: [{cel: 'device.attributes["gpu.nvidia.com"].?model.orValue("") == "H100"'}]}]}
  template:
    spec:
      terminationGracePeriodSeconds: 0
      nodeSelector: {modelplane.ai/pool: h200}
      containers: [{name: server, image: short, ports: [{containerPort: 80}]}]
---
# It got a MIG slice without asking for one.
apiVersion: modelplane.ai/v1alpha1
kind: ModelDeployment
metadata: {name: sliced}
spec:
  nodeSelector: {devices: [{name: gpu, selectors: [{cel: 'device.attributes["gpu.nvidia.com"].?model.orValue("") == "A100"'}]}]}
  template: {spec: {terminationGracePeriodSeconds: 0, containers: [{name: engine, image: sliced}]}}
---
# Its claim names no amount of CPU.
apiVersion: modelplane.ai/v1alpha1
kind: ModelDeployment
metadata: {name: on-cpu}
spec:
  template:
    spec:
      engines:
      - name: main
        members:
        - nodeSelector: {devices: [{name: cpu, selectors: [{cel: 'device.driver == "dra.cpu"'}]}]}
          template:
            spec:
              terminationGracePeriodSeconds: 0
              containers: [{name: engine, image: small, resources: {requests: {cpu: 2}}}]
---
# The release made no Deployment for it, so its pods are the user's own.
apiVersion: modelplane.ai/v1alpha1
kind: ModelDeployment
metadata: {name: cached}
spec:
  template:
    spec:
      modelCacheRef: {name: weights}
      engines:
      - name: main
        members:
        - nodeSelector: {devices: [{name: gpu, selectors: [{cel: 'device.attributes["gpu.nvidia.com"].?model.orValue("") == "H100"'}]}]}
          template: {spec: {containers: [{name: engine, image: cached}]}}
---
apiVersion: modelplane.ai/v1alpha1
kind: ModelDeployment
metadata: {name: gang}
spec:
  template:
    spec:
      engines:
      - name: main
        copies: 1
        members:
        - role: Leader
          nodeSelector: {devices: [{name: gpu, selectors: [{cel: 'device.attributes["gpu.nvidia.com"].?model.orValue("") == "H100"'}]}]}
        - {role: Worker, worker: {nodes: 2}}
