# One model over two nodes with four GPUs each. The engine's command is vLLM's; any other works in the same way.
apiVersion: modelplane.ai/v1alpha1
kind: ModelDeployment
metadata:
  name: assistant
  namespace: default
spec:
  replicas: 1
  template:
    spec:
      engines:
      - name: vllm
        members:
        - role: Leader
          nodeSelector: &gpus
            devices:
            - {name: gpu, count: 4, deviceClassName: gpu.nvidia.com}
          template:
            spec:
              containers:
              - name: engine
                image: vllm/vllm-openai:v0.23.0
                args:
                - Qwen/Qwen3-235B-A22B
                - --tensor-parallel-size=8
                - --nnodes=2
                - --node-rank=$(MODELPLANE_RANK)
                - --master-addr=$(MODELPLANE_LEADER_ADDRESS)
        - role: Worker
          worker: {nodes: 1}
          nodeSelector: *gpus
          template:
            spec:
              containers:
              - name: engine
                image: vllm/vllm-openai:v0.23.0
                args:
                - Qwen/Qwen3-235B-A22B
                - --tensor-parallel-size=8
                - --nnodes=2
                - --node-rank=$(MODELPLANE_RANK)
                - --master-addr=$(MODELPLANE_LEADER_ADDRESS)
                - --headless
