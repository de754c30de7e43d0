# A small model that any GPU can hold.
apiVersion: modelplane.ai/v1alpha1
kind: ModelDeployment
metadata:
  name: embedder
spec:
  replicas: 3
  clusterSelector:
    matchLabels:
      modelplane.ai/region: us
  nodeSelector:
    devices:
    - name: gpu
      selectors:
      - cel: device.capacity["gpu.nvidia.com"].memory.compareTo(quantity("16Gi")) >= 0
  template:
    spec:
      containers:
      - name: engine
        image: vllm/vllm-openai:v0.23.0
        args: [--model=Qwen/Qwen3-Embedding-4B]
---
# Four GPUs a replica, so two replicas share a node. An H100's "80GB" passes 80G and would fail 80Gi.
apiVersion: modelplane.ai/v1alpha1
kind: ModelDeployment
metadata:
  name: chat
spec:
  replicas: 4
  template:
    spec:
      engines:
      - name: vllm
        members:
        - nodeSelector:
            devices:
            - name: gpu
              count: 4
              selectors:
              - cel: device.capacity["gpu.nvidia.com"].memory.compareTo(quantity("80G")) >= 0
          template:
            spec:
              containers:
              - name: engine
                image: vllm/vllm-openai:v0.23.0
                args: [--model=Qwen/Qwen2.5-72B-Instruct, --tensor-parallel-size=4]
---
# One model across two whole nodes, joined by InfiniBand.
apiVersion: modelplane.ai/v1alpha1
kind: ModelDeployment
metadata:
  name: reasoner
spec:
  template:
    spec:
      engines:
      - name: vllm
        members:
        - role: Leader
          nodeSelector: &whole-node
            devices:
            - name: gpu
              count: 8
              selectors:
              - cel: device.capacity["gpu.nvidia.com"].memory.compareTo(quantity("140Gi")) >= 0
            - name: nic
              count: 8
              selectors:
              - cel: device.driver == "nic.nvidia.com" && device.attributes["nic.nvidia.com"].linkType == "infiniband"
        - role: Worker
          worker: {nodes: 1}
          nodeSelector: *whole-node
