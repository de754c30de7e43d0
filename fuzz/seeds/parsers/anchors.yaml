kind: List
items:
- &a {kind: Node, metadata: {name: 007}}
- <<: [*a]
  spec: !!str 1e3
  text: |
    a
