---
- topology: berth
  cluster_default: true
  block:
    block_sizes: [2, 4]
    blocks:
      - {block: a, nodes: "n[1-2]"}
      - block: b
- topology: other
  flat: true
