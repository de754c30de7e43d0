# The pods of the NodeSet `h100`. Each is one Slurm node.
apiVersion: v1
kind: Pod
metadata:
  name: slurm-worker-h100-0
  namespace: slurm
  labels:
    app.kubernetes.io/name: slurmd
    nodeset.slinky.slurm.net/scaling-mode: StatefulSet
spec:
  nodeName: ip-10-0-1-17.ec2.internal
  hostname: h100-0
---
apiVersion: v1
kind: Pod
metadata:
  name: slurm-worker-h100-1
  namespace: slurm
  labels:
    app.kubernetes.io/name: slurmd
    nodeset.slinky.slurm.net/scaling-mode: StatefulSet
spec:
  nodeName: ip-10-0-1-42.ec2.internal
  hostname: h100-1
---
apiVersion: v1
kind: Pod
metadata:
  name: slurm-worker-h100-2
  namespace: slurm
  labels:
    app.kubernetes.io/name: slurmd
    nodeset.slinky.slurm.net/scaling-mode: StatefulSet
spec:
  nodeName: ip-10-0-2-8.ec2.internal
  hostname: h100-2
