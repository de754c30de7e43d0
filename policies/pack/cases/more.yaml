apiVersion: modelplane.ai/v1alpha1
kind: ModelDeployment
metadata: {name: embed, namespace: apps}
spec:
  nodeSelector:
    devices:
      - {name: gpu, selectors: [{cel: device.driver == "gpu.nvidia.com"}]}
