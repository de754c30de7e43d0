# Two superpods of GB200 racks, with two of each rack's 18 nodes. A rack's id is its NVLink clique, which tells nothing
# of its position, so the ledger keeps that. One rack is down.
#
#   berth layout examples/nodes.yaml --nodes-per-block 2 --blocks-per-domain 2 \
#     --parent-label example.com/superpod --base-label nvidia.com/gpu.clique
---
apiVersion: v1
kind: Node
metadata:
  name: gb200-01
  labels:
    example.com/superpod: sp1
    nvidia.com/gpu.clique: 1c7e09b2-4d55-4f0a-9b31-7e2a60c4d8f3.32766
status:
  conditions:
    - {type: Ready, status: "True"}
---
apiVersion: v1
kind: Node
metadata:
  name: gb200-02
  labels:
    example.com/superpod: sp1
    nvidia.com/gpu.clique: 1c7e09b2-4d55-4f0a-9b31-7e2a60c4d8f3.32766
status:
  conditions:
    - {type: Ready, status: "True"}
---
apiVersion: v1
kind: Node
metadata:
  name: gb200-03
  labels:
    example.com/superpod: sp1
    nvidia.com/gpu.clique: 83d4f6a0-27be-4c19-a5d8-0f91b3e7c642.32766
status:
  conditions:
    - {type: Ready, status: "True"}
---
apiVersion: v1
kind: Node
metadata:
  name: gb200-04
  labels:
    example.com/superpod: sp1
    nvidia.com/gpu.clique: 83d4f6a0-27be-4c19-a5d8-0f91b3e7c642.32766
status:
  conditions:
    - {type: Ready, status: "True"}
---
apiVersion: v1
kind: Node
metadata:
  name: gb200-05
  labels:
    example.com/superpod: sp2
    nvidia.com/gpu.clique: 5b20e8c9-91f3-47d6-8c04-d6a7153fe2b8.32766
status:
  conditions:
    - {type: Ready, status: "Unknown"}
---
apiVersion: v1
kind: Node
metadata:
  name: gb200-06
  labels:
    example.com/superpod: sp2
    nvidia.com/gpu.clique: 5b20e8c9-91f3-47d6-8c04-d6a7153fe2b8.32766
status:
  conditions:
    - {type: Ready, status: "Unknown"}
---
apiVersion: v1
kind: Node
metadata:
  name: gb200-07
  labels:
    example.com/superpod: sp2
    nvidia.com/gpu.clique: e49a37d1-6c08-4b7e-b2f5-38c0d94a716e.32766
status:
  conditions:
    - {type: Ready, status: "True"}
---
apiVersion: v1
kind: Node
metadata:
  name: gb200-08
  labels:
    example.com/superpod: sp2
    nvidia.com/gpu.clique: e49a37d1-6c08-4b7e-b2f5-38c0d94a716e.32766
status:
  conditions:
    - {type: Ready, status: "True"}
