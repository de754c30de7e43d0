# Three GPU nodes. A discovery agent has annotated two with their leaf switch, and has withdrawn the third's.
apiVersion: v1
kind: Node
metadata:
  name: ip-10-0-1-17.ec2.internal
  annotations:
    features.slinky.slurm.net/spec: leaf-12,nvme
---
apiVersion: v1
kind: Node
metadata:
  name: ip-10-0-1-42.ec2.internal
  annotations:
    features.slinky.slurm.net/spec: leaf-14
---
apiVersion: v1
kind: Node
metadata:
  name: ip-10-0-2-8.ec2.internal
