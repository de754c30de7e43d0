# Four NVL72 racks in use, as `kubectl get` would show them, cut down to the fields that count.
apiVersion: v1
kind: List
items:
- {apiVersion: resource.k8s.io/v1, kind: DeviceClass, metadata: {name: gpu.nvidia.com}, spec: {}}
- apiVersion: modelplane.ai/v1alpha1
  kind: InferenceClass
  metadata: {name: gb200}
  spec: {devices: [{name: gpu, driver: gpu.nvidia.com, count: 4}]}
- apiVersion: modelplane.ai/v1alpha1
  kind: InferenceCluster
  metadata: {name: local}
  spec: {nodePools: [{name: gb200, className: gb200, nodeCount: 72}]}
- apiVersion: modelplane.ai/v1alpha1
  kind: ModelDeployment
  metadata: {name: coder}
  spec:
    template:
      spec:
        engines:
        - name: vllm
          members:
          - role: Leader
            nodeSelector: &whole {devices: [{name: gpu, count: 4, deviceClassName: gpu.nvidia.com}]}
            template: &pod {spec: {containers: [{name: engine, image: "vllm/vllm-openai:v0.23.0"}]}}
          - {role: Worker, worker: {nodes: 7}, nodeSelector: *whole, template: *pod}
- apiVersion: modelplane.ai/v1alpha1
  kind: ModelDeployment
  metadata: {name: reasoner}
  spec:
    template:
      spec:
        engines:
        - name: vllm
          members:
          - role: Leader
            nodeSelector: *whole
            template: *pod
          - {role: Worker, worker: {nodes: 15}, nodeSelector: *whole, template: *pod}
- {kind: Node, metadata: {name: gb01, labels: &r0 {modelplane.ai/pool: gb200, topology.berth.dev/domain: d1, topology.berth.dev/block: d1_b01}}}
- {kind: ResourceSlice, metadata: {name: gb01}, spec: {driver: gpu.nvidia.com, nodeName: gb01, pool: {name: gb01, generation: 1, resourceSliceCount: 1}, devices: &gpus [{name: gpu-0}, {name: gpu-1}, {name: gpu-2}, {name: gpu-3}]}}
- {kind: ResourceClaim, metadata: {name: train-0, namespace: ml}, spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu.nvidia.com, count: 4}}]}}, status: {allocation: {devices: {results: [{request: gpu, driver: gpu.nvidia.com, pool: gb01, device: gpu-0}, {request: gpu, driver: gpu.nvidia.com, pool: gb01, device: gpu-1}, {request: gpu, driver: gpu.nvidia.com, pool: gb01, device: gpu-2}, {request: gpu, driver: gpu.nvidia.com, pool: gb01, device: gpu-3}]}}}}
- {kind: Node, metadata: {name: gb02, labels: *r0}}
- {kind: ResourceSlice, metadata: {name: gb02}, spec: {driver: gpu.nvidia.com, nodeName: gb02, pool: {name: gb02, generation: 1, resourceSliceCount: 1}, devices: *gpus}}
- {kind: ResourceClaim, metadata: {name: train-1, namespace: ml}, spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu.nvidia.com, count: 4}}]}}, status: {allocation: {devices: {results: [{request: gpu, driver: gpu.nvidia.com, pool: gb02, device: gpu-0}, {request: gpu, driver: gpu.nvidia.com, pool: gb02, device: gpu-1}, {request: gpu, driver: gpu.nvidia.com, pool: gb02, device: gpu-2}, {request: gpu, driver: gpu.nvidia.com, pool: gb02, device: gpu-3}]}}}}
- {kind: Node, metadata: {name: gb03, labels: *r0}}
- {kind: ResourceSlice, metadata: {name: gb03}, spec: {driver: gpu.nvidia.com, nodeName: gb03, pool: {name: gb03, generation: 1, resourceSliceCount: 1}, devices: *gpus}}
- {kind: ResourceClaim, metadata: {name: train-2, namespace: ml}, spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu.nvidia.com, count: 4}}]}}, status: {allocation: {devices: {results: [{request: gpu, driver: gpu.nvidia.com, pool: gb03, device: gpu-0}, {request: gpu, driver: gpu.nvidia.com, pool: gb03, device: gpu-1}, {request: gpu, driver: gpu.nvidia.com, pool: gb03, device: gpu-2}, {request: gpu, driver: gpu.nvidia.com, pool: gb03, device: gpu-3}]}}}}
- {kind: Node, metadata: {name: gb04, labels: *r0}}
- {kind: ResourceSlice, metadata: {name: gb04}, spec: {driver: gpu.nvidia.com, nodeName: gb04, pool: {name: gb04, generation: 1, resourceSliceCount: 1}, devices: *gpus}}
- {kind: ResourceClaim, metadata: {name: train-3, namespace: ml}, spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu.nvidia.com, count: 4}}]}}, status: {allocation: {devices: {results: [{request: gpu, driver: gpu.nvidia.com, pool: gb04, device: gpu-0}, {request: gpu, driver: gpu.nvidia.com, pool: gb04, device: gpu-1}, {request: gpu, driver: gpu.nvidia.com, pool: gb04, device: gpu-2}, {request: gpu, driver: gpu.nvidia.com, pool: gb04, device: gpu-3}]}}}}
- {kind: Node, metadata: {name: gb05, labels: *r0}}
- {kind: ResourceSlice, metadata: {name: gb05}, spec: {driver: gpu.nvidia.com, nodeName: gb05, pool: {name: gb05, generation: 1, resourceSliceCount: 1}, devices: *gpus}}
- {kind: ResourceClaim, metadata: {name: train-4, namespace: ml}, spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu.nvidia.com, count: 4}}]}}, status: {allocation: {devices: {results: [{request: gpu, driver: gpu.nvidia.com, pool: gb05, device: gpu-0}, {request: gpu, driver: gpu.nvidia.com, pool: gb05, device: gpu-1}, {request: gpu, driver: gpu.nvidia.com, pool: gb05, device: gpu-2}, {request: gpu, driver: gpu.nvidia.com, pool: gb05, device: gpu-3}]}}}}
- {kind: Node, metadata: {name: gb06, labels: *r0}}
- {kind: ResourceSlice, metadata: {name: gb06}, spec: {driver: gpu.nvidia.com, nodeName: gb06, pool: {name: gb06, generation: 1, resourceSliceCount: 1}, devices: *gpus}}
- {kind: ResourceClaim, metadata: {name: train-5, namespace: ml}, spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu.nvidia.com, count: 4}}]}}, status: {allocation: {devices: {results: [{request: gpu, driver: gpu.nvidia.com, pool: gb06, device: gpu-0}, {request: gpu, driver: gpu.nvidia.com, pool: gb06, device: gpu-1}, {request: gpu, driver: gpu.nvidia.com, pool: gb06, device: gpu-2}, {request: gpu, driver: gpu.nvidia.com, pool: gb06, device: gpu-3}]}}}}
- {kind: Node, metadata: {name: gb07, labels: *r0}}
- {kind: ResourceSlice, metadata: {name: gb07}, spec: {driver: gpu.nvidia.com, nodeName: gb07, pool: {name: gb07, generation: 1, resourceSliceCount: 1}, devices: *gpus}}
- {kind: ResourceClaim, metadata: {name: train-6, namespace: ml}, spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu.nvidia.com, count: 4}}]}}, status: {allocation: {devices: {results: [{request: gpu, driver: gpu.nvidia.com, pool: gb07, device: gpu-0}, {request: gpu, driver: gpu.nvidia.com, pool: gb07, device: gpu-1}, {request: gpu, driver: gpu.nvidia.com, pool: gb07, device: gpu-2}, {request: gpu, driver: gpu.nvidia.com, pool: gb07, device: gpu-3}]}}}}
- {kind: Node, metadata: {name: gb08, labels: *r0}}
- {kind: ResourceSlice, metadata: {name: gb08}, spec: {driver: gpu.nvidia.com, nodeName: gb08, pool: {name: gb08, generation: 1, resourceSliceCount: 1}, devices: *gpus}}
- {kind: ResourceClaim, metadata: {name: train-7, namespace: ml}, spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu.nvidia.com, count: 4}}]}}, status: {allocation: {devices: {results: [{request: gpu, driver: gpu.nvidia.com, pool: gb08, device: gpu-0}, {request: gpu, driver: gpu.nvidia.com, pool: gb08, device: gpu-1}, {request: gpu, driver: gpu.nvidia.com, pool: gb08, device: gpu-2}, {request: gpu, driver: gpu.nvidia.com, pool: gb08, device: gpu-3}]}}}}
- {kind: Node, metadata: {name: gb09, labels: *r0}}
- {kind: ResourceSlice, metadata: {name: gb09}, spec: {driver: gpu.nvidia.com, nodeName: gb09, pool: {name: gb09, generation: 1, resourceSliceCount: 1}, devices: *gpus}}
- {kind: ResourceClaim, metadata: {name: train-8, namespace: ml}, spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu.nvidia.com, count: 4}}]}}, status: {allocation: {devices: {results: [{request: gpu, driver: gpu.nvidia.com, pool: gb09, device: gpu-0}, {request: gpu, driver: gpu.nvidia.com, pool: gb09, device: gpu-1}, {request: gpu, driver: gpu.nvidia.com, pool: gb09, device: gpu-2}, {request: gpu, driver: gpu.nvidia.com, pool: gb09, device: gpu-3}]}}}}
- {kind: Node, metadata: {name: gb10, labels: *r0}}
- {kind: ResourceSlice, metadata: {name: gb10}, spec: {driver: gpu.nvidia.com, nodeName: gb10, pool: {name: gb10, generation: 1, resourceSliceCount: 1}, devices: *gpus}}
- {kind: ResourceClaim, metadata: {name: train-9, namespace: ml}, spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu.nvidia.com, count: 4}}]}}, status: {allocation: {devices: {results: [{request: gpu, driver: gpu.nvidia.com, pool: gb10, device: gpu-0}, {request: gpu, driver: gpu.nvidia.com, pool: gb10, device: gpu-1}, {request: gpu, driver: gpu.nvidia.com, pool: gb10, device: gpu-2}, {request: gpu, driver: gpu.nvidia.com, pool: gb10, device: gpu-3}]}}}}
- {kind: Node, metadata: {name: gb11, labels: *r0}}
- {kind: ResourceSlice, metadata: {name: gb11}, spec: {driver: gpu.nvidia.com, nodeName: gb11, pool: {name: gb11, generation: 1, resourceSliceCount: 1}, devices: *gpus}}
- {kind: ResourceClaim, metadata: {name: train-10, namespace: ml}, spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu.nvidia.com, count: 4}}]}}, status: {allocation: {devices: {results: [{request: gpu, driver: gpu.nvidia.com, pool: gb11, device: gpu-0}, {request: gpu, driver: gpu.nvidia.com, pool: gb11, device: gpu-1}, {request: gpu, driver: gpu.nvidia.com, pool: gb11, device: gpu-2}, {request: gpu, driver: gpu.nvidia.com, pool: gb11, device: gpu-3}]}}}}
- {kind: Node, metadata: {name: gb12, labels: *r0}}
- {kind: ResourceSlice, metadata: {name: gb12}, spec: {driver: gpu.nvidia.com, nodeName: gb12, pool: {name: gb12, generation: 1, resourceSliceCount: 1}, devices: *gpus}}
- {kind: ResourceClaim, metadata: {name: train-11, namespace: ml}, spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu.nvidia.com, count: 4}}]}}, status: {allocation: {devices: {results: [{request: gpu, driver: gpu.nvidia.com, pool: gb12, device: gpu-0}, {request: gpu, driver: gpu.nvidia.com, pool: gb12, device: gpu-1}, {request: gpu, driver: gpu.nvidia.com, pool: gb12, device: gpu-2}, {request: gpu, driver: gpu.nvidia.com, pool: gb12, device: gpu-3}]}}}}
- {kind: Node, metadata: {name: gb13, labels: *r0}}
- {kind: ResourceSlice, metadata: {name: gb13}, spec: {driver: gpu.nvidia.com, nodeName: gb13, pool: {name: gb13, generation: 1, resourceSliceCount: 1}, devices: *gpus}}
- {kind: ResourceClaim, metadata: {name: train-12, namespace: ml}, spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu.nvidia.com, count: 4}}]}}, status: {allocation: {devices: {results: [{request: gpu, driver: gpu.nvidia.com, pool: gb13, device: gpu-0}, {request: gpu, driver: gpu.nvidia.com, pool: gb13, device: gpu-1}, {request: gpu, driver: gpu.nvidia.com, pool: gb13, device: gpu-2}, {request: gpu, driver: gpu.nvidia.com, pool: gb13, device: gpu-3}]}}}}
- {kind: Node, metadata: {name: gb14, labels: *r0}}
- {kind: ResourceSlice, metadata: {name: gb14}, spec: {driver: gpu.nvidia.com, nodeName: gb14, pool: {name: gb14, generation: 1, resourceSliceCount: 1}, devices: *gpus}}
- {kind: ResourceClaim, metadata: {name: train-13, namespace: ml}, spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu.nvidia.com, count: 4}}]}}, status: {allocation: {devices: {results: [{request: gpu, driver: gpu.nvidia.com, pool: gb14, device: gpu-0}, {request: gpu, driver: gpu.nvidia.com, pool: gb14, device: gpu-1}, {request: gpu, driver: gpu.nvidia.com, pool: gb14, device: gpu-2}, {request: gpu, driver: gpu.nvidia.com, pool: gb14, device: gpu-3}]}}}}
- {kind: Node, metadata: {name: gb15, labels: *r0}}
- {kind: ResourceSlice, metadata: {name: gb15}, spec: {driver: gpu.nvidia.com, nodeName: gb15, pool: {name: gb15, generation: 1, resourceSliceCount: 1}, devices: *gpus}}
- {kind: ResourceClaim, metadata: {name: train-14, namespace: ml}, spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu.nvidia.com, count: 4}}]}}, status: {allocation: {devices: {results: [{request: gpu, driver: gpu.nvidia.com, pool: gb15, device: gpu-0}, {request: gpu, driver: gpu.nvidia.com, pool: gb15, device: gpu-1}, {request: gpu, driver: gpu.nvidia.com, pool: gb15, device: gpu-2}, {request: gpu, driver: gpu.nvidia.com, pool: gb15, device: gpu-3}]}}}}
- {kind: Node, metadata: {name: gb16, labels: *r0}}
- {kind: ResourceSlice, metadata: {name: gb16}, spec: {driver: gpu.nvidia.com, nodeName: gb16, pool: {name: gb16, generation: 1, resourceSliceCount: 1}, devices: *gpus}}
- {kind: ResourceClaim, metadata: {name: train-15, namespace: ml}, spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu.nvidia.com, count: 4}}]}}, status: {allocation: {devices: {results: [{request: gpu, driver: gpu.nvidia.com, pool: gb16, device: gpu-0}, {request: gpu, driver: gpu.nvidia.com, pool: gb16, device: gpu-1}, {request: gpu, driver: gpu.nvidia.com, pool: gb16, device: gpu-2}, {request: gpu, driver: gpu.nvidia.com, pool: gb16, device: gpu-3}]}}}}
- {kind: Node, metadata: {name: gb17, labels: *r0}}
- {kind: ResourceSlice, metadata: {name: gb17}, spec: {driver: gpu.nvidia.com, nodeName: gb17, pool: {name: gb17, generation: 1, resourceSliceCount: 1}, devices: *gpus}}
- {kind: Node, metadata: {name: gb18, labels: *r0}}
- {kind: ResourceSlice, metadata: {name: gb18}, spec: {driver: gpu.nvidia.com, nodeName: gb18, pool: {name: gb18, generation: 1, resourceSliceCount: 1}, devices: *gpus}}
- {kind: Node, metadata: {name: gb19, labels: &r1 {modelplane.ai/pool: gb200, topology.berth.dev/domain: d1, topology.berth.dev/block: d1_b02}}}
- {kind: ResourceSlice, metadata: {name: gb19}, spec: {driver: gpu.nvidia.com, nodeName: gb19, pool: {name: gb19, generation: 1, resourceSliceCount: 1}, devices: *gpus}}
- {kind: ResourceClaim, metadata: {name: eval-0, namespace: ml}, spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu.nvidia.com, count: 4}}]}}, status: {allocation: {devices: {results: [{request: gpu, driver: gpu.nvidia.com, pool: gb19, device: gpu-0}, {request: gpu, driver: gpu.nvidia.com, pool: gb19, device: gpu-1}, {request: gpu, driver: gpu.nvidia.com, pool: gb19, device: gpu-2}, {request: gpu, driver: gpu.nvidia.com, pool: gb19, device: gpu-3}]}}}}
- {kind: Node, metadata: {name: gb20, labels: *r1}}
- {kind: ResourceSlice, metadata: {name: gb20}, spec: {driver: gpu.nvidia.com, nodeName: gb20, pool: {name: gb20, generation: 1, resourceSliceCount: 1}, devices: *gpus}}
- {kind: ResourceClaim, metadata: {name: eval-1, namespace: ml}, spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu.nvidia.com, count: 4}}]}}, status: {allocation: {devices: {results: [{request: gpu, driver: gpu.nvidia.com, pool: gb20, device: gpu-0}, {request: gpu, driver: gpu.nvidia.com, pool: gb20, device: gpu-1}, {request: gpu, driver: gpu.nvidia.com, pool: gb20, device: gpu-2}, {request: gpu, driver: gpu.nvidia.com, pool: gb20, device: gpu-3}]}}}}
- {kind: Node, metadata: {name: gb21, labels: *r1}}
- {kind: ResourceSlice, metadata: {name: gb21}, spec: {driver: gpu.nvidia.com, nodeName: gb21, pool: {name: gb21, generation: 1, resourceSliceCount: 1}, devices: *gpus}}
- {kind: Node, metadata: {name: gb22, labels: *r1}}
- {kind: ResourceSlice, metadata: {name: gb22}, spec: {driver: gpu.nvidia.com, nodeName: gb22, pool: {name: gb22, generation: 1, resourceSliceCount: 1}, devices: *gpus}}
- {kind: Node, metadata: {name: gb23, labels: *r1}}
- {kind: ResourceSlice, metadata: {name: gb23}, spec: {driver: gpu.nvidia.com, nodeName: gb23, pool: {name: gb23, generation: 1, resourceSliceCount: 1}, devices: *gpus}}
- {kind: Node, metadata: {name: gb24, labels: *r1}}
- {kind: ResourceSlice, metadata: {name: gb24}, spec: {driver: gpu.nvidia.com, nodeName: gb24, pool: {name: gb24, generation: 1, resourceSliceCount: 1}, devices: *gpus}}
- {kind: Node, metadata: {name: gb25, labels: *r1}}
- {kind: ResourceSlice, metadata: {name: gb25}, spec: {driver: gpu.nvidia.com, nodeName: gb25, pool: {name: gb25, generation: 1, resourceSliceCount: 1}, devices: *gpus}}
- {kind: Node, metadata: {name: gb26, labels: *r1}}
- {kind: ResourceSlice, metadata: {name: gb26}, spec: {driver: gpu.nvidia.com, nodeName: gb26, pool: {name: gb26, generation: 1, resourceSliceCount: 1}, devices: *gpus}}
- {kind: Node, metadata: {name: gb27, labels: *r1}}
- {kind: ResourceSlice, metadata: {name: gb27}, spec: {driver: gpu.nvidia.com, nodeName: gb27, pool: {name: gb27, generation: 1, resourceSliceCount: 1}, devices: *gpus}}
- {kind: Node, metadata: {name: gb28, labels: *r1}}
- {kind: ResourceSlice, metadata: {name: gb28}, spec: {driver: gpu.nvidia.com, nodeName: gb28, pool: {name: gb28, generation: 1, resourceSliceCount: 1}, devices: *gpus}}
- {kind: Node, metadata: {name: gb29, labels: *r1}}
- {kind: ResourceSlice, metadata: {name: gb29}, spec: {driver: gpu.nvidia.com, nodeName: gb29, pool: {name: gb29, generation: 1, resourceSliceCount: 1}, devices: *gpus}}
- {kind: Node, metadata: {name: gb30, labels: *r1}}
- {kind: ResourceSlice, metadata: {name: gb30}, spec: {driver: gpu.nvidia.com, nodeName: gb30, pool: {name: gb30, generation: 1, resourceSliceCount: 1}, devices: *gpus}}
- {kind: Node, metadata: {name: gb31, labels: *r1}}
- {kind: ResourceSlice, metadata: {name: gb31}, spec: {driver: gpu.nvidia.com, nodeName: gb31, pool: {name: gb31, generation: 1, resourceSliceCount: 1}, devices: *gpus}}
- {kind: Node, metadata: {name: gb32, labels: *r1}}
- {kind: ResourceSlice, metadata: {name: gb32}, spec: {driver: gpu.nvidia.com, nodeName: gb32, pool: {name: gb32, generation: 1, resourceSliceCount: 1}, devices: *gpus}}
- {kind: Node, metadata: {name: gb33, labels: *r1}}
- {kind: ResourceSlice, metadata: {name: gb33}, spec: {driver: gpu.nvidia.com, nodeName: gb33, pool: {name: gb33, generation: 1, resourceSliceCount: 1}, devices: *gpus}}
- {kind: Node, metadata: {name: gb34, labels: *r1}}
- {kind: ResourceSlice, metadata: {name: gb34}, spec: {driver: gpu.nvidia.com, nodeName: gb34, pool: {name: gb34, generation: 1, resourceSliceCount: 1}, devices: *gpus}}
- {kind: Node, metadata: {name: gb35, labels: *r1}}
- {kind: ResourceSlice, metadata: {name: gb35}, spec: {driver: gpu.nvidia.com, nodeName: gb35, pool: {name: gb35, generation: 1, resourceSliceCount: 1}, devices: *gpus}}
- {kind: Node, metadata: {name: gb36, labels: *r1}, spec: {unschedulable: true}}
- {kind: ResourceSlice, metadata: {name: gb36}, spec: {driver: gpu.nvidia.com, nodeName: gb36, pool: {name: gb36, generation: 1, resourceSliceCount: 1}, devices: *gpus}}
- {kind: Node, metadata: {name: gb37, labels: &r2 {modelplane.ai/pool: gb200, topology.berth.dev/domain: d2, topology.berth.dev/block: d2_b01}}}
- {kind: ResourceSlice, metadata: {name: gb37}, spec: {driver: gpu.nvidia.com, nodeName: gb37, pool: {name: gb37, generation: 1, resourceSliceCount: 1}, devices: *gpus}}
- {kind: ResourceClaim, metadata: {name: tune-0, namespace: ml}, spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu.nvidia.com, count: 4}}]}}, status: {allocation: {devices: {results: [{request: gpu, driver: gpu.nvidia.com, pool: gb37, device: gpu-0}, {request: gpu, driver: gpu.nvidia.com, pool: gb37, device: gpu-1}, {request: gpu, driver: gpu.nvidia.com, pool: gb37, device: gpu-2}, {request: gpu, driver: gpu.nvidia.com, pool: gb37, device: gpu-3}]}}}}
- {kind: Node, metadata: {name: gb38, labels: *r2}}
- {kind: ResourceSlice, metadata: {name: gb38}, spec: {driver: gpu.nvidia.com, nodeName: gb38, pool: {name: gb38, generation: 1, resourceSliceCount: 1}, devices: *gpus}}
- {kind: ResourceClaim, metadata: {name: tune-1, namespace: ml}, spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu.nvidia.com, count: 4}}]}}, status: {allocation: {devices: {results: [{request: gpu, driver: gpu.nvidia.com, pool: gb38, device: gpu-0}, {request: gpu, driver: gpu.nvidia.com, pool: gb38, device: gpu-1}, {request: gpu, driver: gpu.nvidia.com, pool: gb38, device: gpu-2}, {request: gpu, driver: gpu.nvidia.com, pool: gb38, device: gpu-3}]}}}}
- {kind: Node, metadata: {name: gb39, labels: *r2}}
- {kind: ResourceSlice, metadata: {name: gb39}, spec: {driver: gpu.nvidia.com, nodeName: gb39, pool: {name: gb39, generation: 1, resourceSliceCount: 1}, devices: *gpus}}
- {kind: ResourceClaim, metadata: {name: tune-2, namespace: ml}, spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu.nvidia.com, count: 4}}]}}, status: {allocation: {devices: {results: [{request: gpu, driver: gpu.nvidia.com, pool: gb39, device: gpu-0}, {request: gpu, driver: gpu.nvidia.com, pool: gb39, device: gpu-1}, {request: gpu, driver: gpu.nvidia.com, pool: gb39, device: gpu-2}, {request: gpu, driver: gpu.nvidia.com, pool: gb39, device: gpu-3}]}}}}
- {kind: Node, metadata: {name: gb40, labels: *r2}}
- {kind: ResourceSlice, metadata: {name: gb40}, spec: {driver: gpu.nvidia.com, nodeName: gb40, pool: {name: gb40, generation: 1, resourceSliceCount: 1}, devices: *gpus}}
- {kind: ResourceClaim, metadata: {name: tune-3, namespace: ml}, spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu.nvidia.com, count: 4}}]}}, status: {allocation: {devices: {results: [{request: gpu, driver: gpu.nvidia.com, pool: gb40, device: gpu-0}, {request: gpu, driver: gpu.nvidia.com, pool: gb40, device: gpu-1}, {request: gpu, driver: gpu.nvidia.com, pool: gb40, device: gpu-2}, {request: gpu, driver: gpu.nvidia.com, pool: gb40, device: gpu-3}]}}}}
- {kind: Node, metadata: {name: gb41, labels: *r2}}
- {kind: ResourceSlice, metadata: {name: gb41}, spec: {driver: gpu.nvidia.com, nodeName: gb41, pool: {name: gb41, generation: 1, resourceSliceCount: 1}, devices: *gpus}}
- {kind: ResourceClaim, metadata: {name: tune-4, namespace: ml}, spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu.nvidia.com, count: 4}}]}}, status: {allocation: {devices: {results: [{request: gpu, driver: gpu.nvidia.com, pool: gb41, device: gpu-0}, {request: gpu, driver: gpu.nvidia.com, pool: gb41, device: gpu-1}, {request: gpu, driver: gpu.nvidia.com, pool: gb41, device: gpu-2}, {request: gpu, driver: gpu.nvidia.com, pool: gb41, device: gpu-3}]}}}}
- {kind: Node, metadata: {name: gb42, labels: *r2}}
- {kind: ResourceSlice, metadata: {name: gb42}, spec: {driver: gpu.nvidia.com, nodeName: gb42, pool: {name: gb42, generation: 1, resourceSliceCount: 1}, devices: *gpus}}
- {kind: ResourceClaim, metadata: {name: tune-5, namespace: ml}, spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu.nvidia.com, count: 4}}]}}, status: {allocation: {devices: {results: [{request: gpu, driver: gpu.nvidia.com, pool: gb42, device: gpu-0}, {request: gpu, driver: gpu.nvidia.com, pool: gb42, device: gpu-1}, {request: gpu, driver: gpu.nvidia.com, pool: gb42, device: gpu-2}, {request: gpu, driver: gpu.nvidia.com, pool: gb42, device: gpu-3}]}}}}
- {kind: Node, metadata: {name: gb43, labels: *r2}}
- {kind: ResourceSlice, metadata: {name: gb43}, spec: {driver: gpu.nvidia.com, nodeName: gb43, pool: {name: gb43, generation: 1, resourceSliceCount: 1}, devices: *gpus}}
- {kind: ResourceClaim, metadata: {name: tune-6, namespace: ml}, spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu.nvidia.com, count: 4}}]}}, status: {allocation: {devices: {results: [{request: gpu, driver: gpu.nvidia.com, pool: gb43, device: gpu-0}, {request: gpu, driver: gpu.nvidia.com, pool: gb43, device: gpu-1}, {request: gpu, driver: gpu.nvidia.com, pool: gb43, device: gpu-2}, {request: gpu, driver: gpu.nvidia.com, pool: gb43, device: gpu-3}]}}}}
- {kind: Node, metadata: {name: gb44, labels: *r2}}
- {kind: ResourceSlice, metadata: {name: gb44}, spec: {driver: gpu.nvidia.com, nodeName: gb44, pool: {name: gb44, generation: 1, resourceSliceCount: 1}, devices: *gpus}}
- {kind: ResourceClaim, metadata: {name: tune-7, namespace: ml}, spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu.nvidia.com, count: 4}}]}}, status: {allocation: {devices: {results: [{request: gpu, driver: gpu.nvidia.com, pool: gb44, device: gpu-0}, {request: gpu, driver: gpu.nvidia.com, pool: gb44, device: gpu-1}, {request: gpu, driver: gpu.nvidia.com, pool: gb44, device: gpu-2}, {request: gpu, driver: gpu.nvidia.com, pool: gb44, device: gpu-3}]}}}}
- {kind: Node, metadata: {name: gb45, labels: *r2}}
- {kind: ResourceSlice, metadata: {name: gb45}, spec: {driver: gpu.nvidia.com, nodeName: gb45, pool: {name: gb45, generation: 1, resourceSliceCount: 1}, devices: *gpus}}
- {kind: ResourceClaim, metadata: {name: tune-8, namespace: ml}, spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu.nvidia.com, count: 3}}]}}, status: {allocation: {devices: {results: [{request: gpu, driver: gpu.nvidia.com, pool: gb45, device: gpu-0}, {request: gpu, driver: gpu.nvidia.com, pool: gb45, device: gpu-1}, {request: gpu, driver: gpu.nvidia.com, pool: gb45, device: gpu-2}]}}}}
- {kind: Node, metadata: {name: gb46, labels: *r2}}
- {kind: ResourceSlice, metadata: {name: gb46}, spec: {driver: gpu.nvidia.com, nodeName: gb46, pool: {name: gb46, generation: 1, resourceSliceCount: 1}, devices: *gpus}}
- {kind: ResourceClaim, metadata: {name: tune-9, namespace: ml}, spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu.nvidia.com, count: 1}}]}}, status: {allocation: {devices: {results: [{request: gpu, driver: gpu.nvidia.com, pool: gb46, device: gpu-0}]}}}}
- {kind: Node, metadata: {name: gb47, labels: *r2}}
- {kind: ResourceSlice, metadata: {name: gb47}, spec: {driver: gpu.nvidia.com, nodeName: gb47, pool: {name: gb47, generation: 1, resourceSliceCount: 1}, devices: *gpus}}
- {kind: ResourceClaim, metadata: {name: tune-10, namespace: ml}, spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu.nvidia.com, count: 2}}]}}, status: {allocation: {devices: {results: [{request: gpu, driver: gpu.nvidia.com, pool: gb47, device: gpu-0}, {request: gpu, driver: gpu.nvidia.com, pool: gb47, device: gpu-1}]}}}}
- {kind: Node, metadata: {name: gb48, labels: *r2}}
- {kind: ResourceSlice, metadata: {name: gb48}, spec: {driver: gpu.nvidia.com, nodeName: gb48, pool: {name: gb48, generation: 1, resourceSliceCount: 1}, devices: *gpus}}
- {kind: Node, metadata: {name: gb49, labels: *r2}}
- {kind: ResourceSlice, metadata: {name: gb49}, spec: {driver: gpu.nvidia.com, nodeName: gb49, pool: {name: gb49, generation: 1, resourceSliceCount: 1}, devices: *gpus}}
- {kind: Node, metadata: {name: gb50, labels: *r2}}
- {kind: ResourceSlice, metadata: {name: gb50}, spec: {driver: gpu.nvidia.com, nodeName: gb50, pool: {name: gb50, generation: 1, resourceSliceCount: 1}, devices: *gpus}}
- {kind: Node, metadata: {name: gb51, labels: *r2}}
- {kind: ResourceSlice, metadata: {name: gb51}, spec: {driver: gpu.nvidia.com, nodeName: gb51, pool: {name: gb51, generation: 1, resourceSliceCount: 1}, devices: *gpus}}
- {kind: Node, metadata: {name: gb52, labels: *r2}}
- {kind: ResourceSlice, metadata: {name: gb52}, spec: {driver: gpu.nvidia.com, nodeName: gb52, pool: {name: gb52, generation: 1, resourceSliceCount: 1}, devices: *gpus}}
- {kind: Node, metadata: {name: gb53, labels: *r2}}
- {kind: ResourceSlice, metadata: {name: gb53}, spec: {driver: gpu.nvidia.com, nodeName: gb53, pool: {name: gb53, generation: 1, resourceSliceCount: 1}, devices: *gpus}}
- {kind: Node, metadata: {name: gb54, labels: *r2}}
- {kind: ResourceSlice, metadata: {name: gb54}, spec: {driver: gpu.nvidia.com, nodeName: gb54, pool: {name: gb54, generation: 1, resourceSliceCount: 1}, devices: *gpus}}
- {kind: Node, metadata: {name: gb55, labels: &r3 {modelplane.ai/pool: gb200, topology.berth.dev/domain: d2, topology.berth.dev/block: d2_b02}}}
- {kind: ResourceSlice, metadata: {name: gb55}, spec: {driver: gpu.nvidia.com, nodeName: gb55, pool: {name: gb55, generation: 1, resourceSliceCount: 1}, devices: *gpus}}
- {kind: ResourceClaim, metadata: {name: notebook-0, namespace: ml}, spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu.nvidia.com, count: 4}}]}}, status: {allocation: {devices: {results: [{request: gpu, driver: gpu.nvidia.com, pool: gb55, device: gpu-0}, {request: gpu, driver: gpu.nvidia.com, pool: gb55, device: gpu-1}, {request: gpu, driver: gpu.nvidia.com, pool: gb55, device: gpu-2}, {request: gpu, driver: gpu.nvidia.com, pool: gb55, device: gpu-3}]}}}}
- {kind: Node, metadata: {name: gb56, labels: *r3}}
- {kind: ResourceSlice, metadata: {name: gb56}, spec: {driver: gpu.nvidia.com, nodeName: gb56, pool: {name: gb56, generation: 1, resourceSliceCount: 1}, devices: *gpus}}
- {kind: ResourceClaim, metadata: {name: notebook-1, namespace: ml}, spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu.nvidia.com, count: 4}}]}}, status: {allocation: {devices: {results: [{request: gpu, driver: gpu.nvidia.com, pool: gb56, device: gpu-0}, {request: gpu, driver: gpu.nvidia.com, pool: gb56, device: gpu-1}, {request: gpu, driver: gpu.nvidia.com, pool: gb56, device: gpu-2}, {request: gpu, driver: gpu.nvidia.com, pool: gb56, device: gpu-3}]}}}}
- {kind: Node, metadata: {name: gb57, labels: *r3}}
- {kind: ResourceSlice, metadata: {name: gb57}, spec: {driver: gpu.nvidia.com, nodeName: gb57, pool: {name: gb57, generation: 1, resourceSliceCount: 1}, devices: *gpus}}
- {kind: ResourceClaim, metadata: {name: notebook-2, namespace: ml}, spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu.nvidia.com, count: 4}}]}}, status: {allocation: {devices: {results: [{request: gpu, driver: gpu.nvidia.com, pool: gb57, device: gpu-0}, {request: gpu, driver: gpu.nvidia.com, pool: gb57, device: gpu-1}, {request: gpu, driver: gpu.nvidia.com, pool: gb57, device: gpu-2}, {request: gpu, driver: gpu.nvidia.com, pool: gb57, device: gpu-3}]}}}}
- {kind: Node, metadata: {name: gb58, labels: *r3}}
- {kind: ResourceSlice, metadata: {name: gb58}, spec: {driver: gpu.nvidia.com, nodeName: gb58, pool: {name: gb58, generation: 1, resourceSliceCount: 1}, devices: *gpus}}
- {kind: ResourceClaim, metadata: {name: notebook-3, namespace: ml}, spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu.nvidia.com, count: 4}}]}}, status: {allocation: {devices: {results: [{request: gpu, driver: gpu.nvidia.com, pool: gb58, device: gpu-0}, {request: gpu, driver: gpu.nvidia.com, pool: gb58, device: gpu-1}, {request: gpu, driver: gpu.nvidia.com, pool: gb58, device: gpu-2}, {request: gpu, driver: gpu.nvidia.com, pool: gb58, device: gpu-3}]}}}}
- {kind: Node, metadata: {name: gb59, labels: *r3}}
- {kind: ResourceSlice, metadata: {name: gb59}, spec: {driver: gpu.nvidia.com, nodeName: gb59, pool: {name: gb59, generation: 1, resourceSliceCount: 1}, devices: *gpus}}
- {kind: ResourceClaim, metadata: {name: notebook-4, namespace: ml}, spec: {devices: {requests: [{name: gpu, exactly: {deviceClassName: gpu.nvidia.com, count: 1}}]}}, status: {allocation: {devices: {results: [{request: gpu, driver: gpu.nvidia.com, pool: gb59, device: gpu-0}]}}}}
- {kind: Node, metadata: {name: gb60, labels: *r3}}
- {kind: ResourceSlice, metadata: {name: gb60}, spec: {driver: gpu.nvidia.com, nodeName: gb60, pool: {name: gb60, generation: 1, resourceSliceCount: 1}, devices: *gpus}}
- {kind: Node, metadata: {name: gb61, labels: *r3}}
- {kind: ResourceSlice, metadata: {name: gb61}, spec: {driver: gpu.nvidia.com, nodeName: gb61, pool: {name: gb61, generation: 1, resourceSliceCount: 1}, devices: *gpus}}
- {kind: Node, metadata: {name: gb62, labels: *r3}}
- {kind: ResourceSlice, metadata: {name: gb62}, spec: {driver: gpu.nvidia.com, nodeName: gb62, pool: {name: gb62, generation: 1, resourceSliceCount: 1}, devices: *gpus}}
- {kind: Node, metadata: {name: gb63, labels: *r3}}
- {kind: ResourceSlice, metadata: {name: gb63}, spec: {driver: gpu.nvidia.com, nodeName: gb63, pool: {name: gb63, generation: 1, resourceSliceCount: 1}, devices: *gpus}}
- {kind: Node, metadata: {name: gb64, labels: *r3}}
- {kind: ResourceSlice, metadata: {name: gb64}, spec: {driver: gpu.nvidia.com, nodeName: gb64, pool: {name: gb64, generation: 1, resourceSliceCount: 1}, devices: *gpus}}
- {kind: Node, metadata: {name: gb65, labels: *r3}}
- {kind: ResourceSlice, metadata: {name: gb65}, spec: {driver: gpu.nvidia.com, nodeName: gb65, pool: {name: gb65, generation: 1, resourceSliceCount: 1}, devices: *gpus}}
- {kind: Node, metadata: {name: gb66, labels: *r3}}
- {kind: ResourceSlice, metadata: {name: gb66}, spec: {driver: gpu.nvidia.com, nodeName: gb66, pool: {name: gb66, generation: 1, resourceSliceCount: 1}, devices: *gpus}}
- {kind: Node, metadata: {name: gb67, labels: *r3}}
- {kind: ResourceSlice, metadata: {name: gb67}, spec: {driver: gpu.nvidia.com, nodeName: gb67, pool: {name: gb67, generation: 1, resourceSliceCount: 1}, devices: *gpus}}
- {kind: Node, metadata: {name: gb68, labels: *r3}}
- {kind: ResourceSlice, metadata: {name: gb68}, spec: {driver: gpu.nvidia.com, nodeName: gb68, pool: {name: gb68, generation: 1, resourceSliceCount: 1}, devices: *gpus}}
- {kind: Node, metadata: {name: gb69, labels: *r3}}
- {kind: ResourceSlice, metadata: {name: gb69}, spec: {driver: gpu.nvidia.com, nodeName: gb69, pool: {name: gb69, generation: 1, resourceSliceCount: 1}, devices: *gpus}}
- {kind: Node, metadata: {name: gb70, labels: *r3}}
- {kind: ResourceSlice, metadata: {name: gb70}, spec: {driver: gpu.nvidia.com, nodeName: gb70, pool: {name: gb70, generation: 1, resourceSliceCount: 1}, devices: *gpus}}
- {kind: Node, metadata: {name: gb71, labels: *r3}}
- {kind: ResourceSlice, metadata: {name: gb71}, spec: {driver: gpu.nvidia.com, nodeName: gb71, pool: {name: gb71, generation: 1, resourceSliceCount: 1}, devices: *gpus}}
- {kind: Node, metadata: {name: gb72, labels: *r3}}
- {kind: ResourceSlice, metadata: {name: gb72}, spec: {driver: gpu.nvidia.com, nodeName: gb72, pool: {name: gb72, generation: 1, resourceSliceCount: 1}, devices: *gpus}}
