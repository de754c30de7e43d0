---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    berth.dev/definition: "true"
  name: inferenceclasses.modelplane.ai
spec:
  group: modelplane.ai
  names:
    categories:
    - berth
    kind: InferenceClass
    plural: inferenceclasses
    shortNames:
    - icl
    singular: inferenceclass
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Valid")].status
      name: Valid
      type: string
    - jsonPath: .status.conditions[?(@.type=="AsDeclared")].status
      name: AsDeclared
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: The hardware of one kind of node.
        properties:
          spec:
            description: The hardware of one kind of node.
            properties:
              devices:
                description: The devices of each node.
                items:
                  description: Some identical devices.
                  properties:
                    attributes:
                      additionalProperties:
                        description: A typed value.
                        properties:
                          bool:
                            description: True or false.
                            nullable: true
                            type: boolean
                          int:
                            description: A whole number.
                            format: int64
                            nullable: true
                            type: integer
                          string:
                            description: Text.
                            nullable: true
                            type: string
                          version:
                            description: A semantic version with all three parts, such as `9.0.0`.
                            nullable: true
                            type: string
                        type: object
                      description: What selectors read as `device.attributes`.
                      nullable: true
                      type: object
                    capacity:
                      additionalProperties:
                        description: How much a device has of something.
                        properties:
                          requestPolicy:
                            description: How much one request may take, if the device is shared.
                            nullable: true
                            properties:
                              default:
                                description: What a request that names no amount takes.
                                nullable: true
                                x-kubernetes-int-or-string: true
                              validRange:
                                description: The range that a request must be in.
                                nullable: true
                                properties:
                                  max:
                                    description: The most that a request may take.
                                    nullable: true
                                    x-kubernetes-int-or-string: true
                                  min:
                                    description: The least that a request takes.
                                    nullable: true
                                    x-kubernetes-int-or-string: true
                                  step:
                                    description: A request is rounded up to `min` plus a multiple of this.
                                    nullable: true
                                    x-kubernetes-int-or-string: true
                                type: object
                              validValues:
                                description: The amounts that a request is rounded up to, smallest first.
                                items:
                                  x-kubernetes-int-or-string: true
                                nullable: true
                                type: array
                            type: object
                          value:
                            description: The amount, such as `80Gi`.
                            x-kubernetes-int-or-string: true
                        required:
                        - value
                        type: object
                      description: What selectors read as `device.capacity`.
                      nullable: true
                      type: object
                    claim:
                      description: "`DRA`, the default, for devices that pods claim. `Synthetic` for ones that only placement counts."
                      enum:
                      - DRA
                      - Synthetic
                      - null
                      nullable: true
                      type: string
                    count:
                      description: How many each node has. By default 1.
                      format: int64
                      maximum: 1024.0
                      minimum: 1.0
                      nullable: true
                      type: integer
                    deviceClassName:
                      description: The DeviceClass that claims name. By default it is the driver.
                      nullable: true
                      type: string
                    driver:
                      description: The driver that publishes them, and the domain of their unqualified attributes.
                      minLength: 1
                      type: string
                    name:
                      description: Names these devices in explanations.
                      maxLength: 63
                      minLength: 1
                      type: string
                  required:
                  - driver
                  - name
                  type: object
                maxItems: 256
                minItems: 1
                type: array
            required:
            - devices
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            description: Whether the class can be used.
            properties:
              conditions:
                default: []
                description: "`Valid`, and `AsDeclared`, which is false where the class differs from its pools' ResourceSlices."
                items:
                  description: >-
                    Condition contains details for one aspect of the current state of this API
                    Resource.
                  properties:
                    lastTransitionTime:
                      description: >-
                        lastTransitionTime is the last time the condition transitioned from one status
                        to another. This should be when the underlying condition changed.  If that is not
                        known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: >-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      type: string
                    observedGeneration:
                      description: >-
                        observedGeneration represents the .metadata.generation that the condition was
                        set based upon. For instance, if .metadata.generation is currently 12, but the
                        .status.conditions[x].observedGeneration is 9, the condition is out of date with
                        respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: >-
                        reason contains a programmatic identifier indicating the reason for the
                        condition's last transition. Producers of specific condition types may define expected
                        values and meanings for this field, and whether the values are considered a
                        guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    berth.dev/definition: "true"
  name: inferenceclusters.modelplane.ai
spec:
  group: modelplane.ai
  names:
    categories:
    - berth
    kind: InferenceCluster
    plural: inferenceclusters
    shortNames:
    - ic
    singular: inferencecluster
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Local")].status
      name: Local
      type: string
    - jsonPath: .status.conditions[?(@.type=="Valid")].status
      name: Valid
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A cluster and its pools of GPU nodes.
        properties:
          spec:
            description: A cluster and its pools of GPU nodes.
            properties:
              nodePools:
                description: The pools. Each one's nodes carry the label `modelplane.ai/pool` with its name.
                items:
                  description: Nodes of one class.
                  properties:
                    className:
                      description: The InferenceClass of the nodes.
                      minLength: 1
                      type: string
                    maxNodeCount:
                      description: The most nodes that an autoscaler may grow the pool to.
                      format: int64
                      minimum: 0.0
                      nullable: true
                      type: integer
                    minNodeCount:
                      description: The fewest nodes that an autoscaler leaves.
                      format: int64
                      minimum: 0.0
                      nullable: true
                      type: integer
                    name:
                      description: Unique in the cluster.
                      maxLength: 63
                      minLength: 1
                      type: string
                    nodeCount:
                      description: The pool's size, unless it has `maxNodeCount`. By default 1.
                      format: int64
                      minimum: 0.0
                      nullable: true
                      type: integer
                    spareNodesPerBlock:
                      description: >-
                        The idle nodes that new replicas leave in each rack, to stand in for a gang's
                        lost one. By default 0.
                      format: int64
                      minimum: 0.0
                      nullable: true
                      type: integer
                  required:
                  - className
                  - name
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                nullable: true
                type: array
              taints:
                description: "`NoSchedule` keeps new replicas away, and `NoExecute` also removes placed ones, unless they tolerate it."
                items:
                  description: Keeps away whatever does not tolerate it.
                  properties:
                    effect:
                      description: "`NoSchedule` or `NoExecute`."
                      type: string
                    key:
                      description: What a toleration names.
                      type: string
                    value:
                      default: ""
                      description: What a toleration with the operator `Equal` must also give.
                      type: string
                  required:
                  - effect
                  - key
                  type: object
                nullable: true
                type: array
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            description: Whether the controller places on the cluster.
            properties:
              conditions:
                default: []
                description: "`Local` is true for the InferenceCluster that stands for this cluster, which alone has `Valid`."
                items:
                  description: >-
                    Condition contains details for one aspect of the current state of this API
                    Resource.
                  properties:
                    lastTransitionTime:
                      description: >-
                        lastTransitionTime is the last time the condition transitioned from one status
                        to another. This should be when the underlying condition changed.  If that is not
                        known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: >-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      type: string
                    observedGeneration:
                      description: >-
                        observedGeneration represents the .metadata.generation that the condition was
                        set based upon. For instance, if .metadata.generation is currently 12, but the
                        .status.conditions[x].observedGeneration is 9, the condition is out of date with
                        respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: >-
                        reason contains a programmatic identifier indicating the reason for the
                        condition's last transition. Producers of specific condition types may define expected
                        values and meanings for this field, and whether the values are considered a
                        guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
              pools:
                description: The nodes that each pool has now.
                items:
                  properties:
                    name:
                      description: The pool's name.
                      type: string
                    nodes:
                      description: The Nodes with its label.
                      format: int64
                      minimum: 0.0
                      type: integer
                    usable:
                      description: Those that are neither cordoned nor lost.
                      format: int64
                      minimum: 0.0
                      type: integer
                  required:
                  - name
                  - nodes
                  - usable
                  type: object
                type: array
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  labels:
    berth.dev/definition: "true"
  name: modeldeployments.modelplane.ai
spec:
  group: modelplane.ai
  names:
    categories:
    - berth
    kind: ModelDeployment
    plural: modeldeployments
    shortNames:
    - md
    singular: modeldeployment
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.replicas.wanted
      name: Wanted
      type: integer
    - jsonPath: .status.replicas.placed
      name: Placed
      type: integer
    - jsonPath: .status.replicas.bound
      name: Bound
      type: integer
    - jsonPath: .status.replicas.ready
      name: Ready
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: State
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          A model's replicas and the devices that they need. It has either `nodeSelector`
          or `template.spec.engines`.
        properties:
          spec:
            description: >-
              A model's replicas and the devices that they need. It has either `nodeSelector`
              or `template.spec.engines`.
            properties:
              clusterSelector:
                description: The clusters that a replica may go to. By default, any.
                nullable: true
                properties:
                  matchLabels:
                    additionalProperties:
                      type: string
                    description: The labels that an InferenceCluster must have.
                    nullable: true
                    type: object
                type: object
              nodeSelector:
                description: What the pod needs, where a replica is one pod.
                nullable: true
                properties:
                  cel:
                    description: >-
                      Replaced by `devices`. A deployment that has it is refused, and its status
                      gives the rewrite.
                    nullable: true
                    type: string
                  config:
                    description: Settings for the drivers, as in a ResourceClaim.
                    items:
                      description: Settings for a driver.
                      properties:
                        opaque:
                          description: Settings that only the driver understands.
                          nullable: true
                          properties:
                            driver:
                              default: ""
                              description: The driver that the parameters are for.
                              type: string
                            parameters:
                              description: Any object.
                              type: object
                              x-kubernetes-preserve-unknown-fields: true
                          required:
                          - parameters
                          type: object
                        requests:
                          description: The requests that it applies to. Without any, it applies to all.
                          items:
                            type: string
                          nullable: true
                          type: array
                      type: object
                    nullable: true
                    type: array
                  constraints:
                    description: Relations between the requests' devices, as in a ResourceClaim.
                    items:
                      description: Relates the devices of several requests.
                      properties:
                        distinctAttribute:
                          description: An attribute, as `domain/name`, in which the devices must all differ.
                          nullable: true
                          type: string
                        matchAttribute:
                          description: An attribute, as `domain/name`, that the devices must agree on.
                          nullable: true
                          type: string
                        requests:
                          description: >-
                            The requests that it covers, as `request` or `request/subrequest`. Without any,
                            it covers all.
                          items:
                            type: string
                          nullable: true
                          type: array
                      type: object
                    nullable: true
                    type: array
                  devices:
                    description: The requests, which take distinct devices of one node.
                    items:
                      description: Some devices of one kind.
                      properties:
                        allocationMode:
                          description: "`ExactCount`, the default, or `All` for every matching device of the node."
                          nullable: true
                          type: string
                        capacity:
                          description: What each device must have of its capacities.
                          nullable: true
                          properties:
                            requests:
                              additionalProperties:
                                x-kubernetes-int-or-string: true
                              description: The amount of each capacity, by name.
                              nullable: true
                              type: object
                          type: object
                        count:
                          description: How many devices each pod needs. By default 1.
                          format: int64
                          minimum: 1.0
                          nullable: true
                          type: integer
                        deviceClassName:
                          description: >-
                            The DeviceClass to claim from. By default it is that of the pool's matching
                            devices.
                          nullable: true
                          type: string
                        firstAvailable:
                          description: >-
                            Requests to try in order, in place of this one's own demands. They cannot have
                            alternatives in turn.
                          items:
                            description: Some devices of one kind.
                            properties:
                              allocationMode:
                                description: "`ExactCount`, the default, or `All` for every matching device of the node."
                                nullable: true
                                type: string
                              capacity:
                                description: What each device must have of its capacities.
                                nullable: true
                                properties:
                                  requests:
                                    additionalProperties:
                                      x-kubernetes-int-or-string: true
                                    description: The amount of each capacity, by name.
                                    nullable: true
                                    type: object
                                type: object
                              count:
                                description: How many devices each pod needs. By default 1.
                                format: int64
                                minimum: 1.0
                                nullable: true
                                type: integer
                              deviceClassName:
                                description: >-
                                  The DeviceClass to claim from. By default it is that of the pool's matching
                                  devices.
                                nullable: true
                                type: string
                              firstAvailable:
                                description: >-
                                  Requests to try in order, in place of this one's own demands. They cannot have
                                  alternatives in turn.
                                maxProperties: 0
                                nullable: true
                                type: object
                              name:
                                description: A DNS label, by which `constraints` and `config` refer to it.
                                maxLength: 63
                                minLength: 1
                                type: string
                              selectors:
                                description: >-
                                  What each device must satisfy. At least one is required, unless there is
                                  `deviceClassName` or `firstAvailable`.
                                items:
                                  description: One condition on a device.
                                  properties:
                                    cel:
                                      description: An expression in the CEL of Kubernetes' DRA, which goes into the claim as it is.
                                      maxLength: 10240
                                      minLength: 1
                                      type: string
                                  required:
                                  - cel
                                  type: object
                                maxItems: 32
                                minItems: 1
                                nullable: true
                                type: array
                              tolerations:
                                description: The device taints to put up with.
                                items:
                                  description: Puts up with a taint.
                                  properties:
                                    effect:
                                      description: "`NoSchedule` or `NoExecute`. Without one, both are tolerated."
                                      nullable: true
                                      type: string
                                    key:
                                      description: The taint's key. Without one, any key is tolerated.
                                      nullable: true
                                      type: string
                                    operator:
                                      description: "`Equal`, the default, or `Exists` for any value."
                                      nullable: true
                                      type: string
                                    tolerationSeconds:
                                      description: How long a `NoExecute` taint is tolerated.
                                      format: int64
                                      nullable: true
                                      type: integer
                                    value:
                                      description: The taint's value.
                                      nullable: true
                                      type: string
                                  type: object
                                nullable: true
                                type: array
                            required:
                            - name
                            type: object
                          nullable: true
                          type: array
                        name:
                          description: A DNS label, by which `constraints` and `config` refer to it.
                          maxLength: 63
                          minLength: 1
                          type: string
                        selectors:
                          description: >-
                            What each device must satisfy. At least one is required, unless there is
                            `deviceClassName` or `firstAvailable`.
                          items:
                            description: One condition on a device.
                            properties:
                              cel:
                                description: An expression in the CEL of Kubernetes' DRA, which goes into the claim as it is.
                                maxLength: 10240
                                minLength: 1
                                type: string
                            required:
                            - cel
                            type: object
                          maxItems: 32
                          minItems: 1
                          nullable: true
                          type: array
                        tolerations:
                          description: The device taints to put up with.
                          items:
                            description: Puts up with a taint.
                            properties:
                              effect:
                                description: "`NoSchedule` or `NoExecute`. Without one, both are tolerated."
                                nullable: true
                                type: string
                              key:
                                description: The taint's key. Without one, any key is tolerated.
                                nullable: true
                                type: string
                              operator:
                                description: "`Equal`, the default, or `Exists` for any value."
                                nullable: true
                                type: string
                              tolerationSeconds:
                                description: How long a `NoExecute` taint is tolerated.
                                format: int64
                                nullable: true
                                type: integer
                              value:
                                description: The taint's value.
                                nullable: true
                                type: string
                            type: object
                          nullable: true
                          type: array
                      required:
                      - name
                      type: object
                    maxItems: 32
                    minItems: 1
                    nullable: true
                    type: array
                type: object
              replicas:
                default: 1
                description: How many complete copies to place. Each goes to one cluster.
                format: int64
                maximum: 10000.0
                minimum: 0.0
                nullable: true
                type: integer
              template:
                description: What each replica is made of. Beside `nodeSelector`, it is the pod's template.
                nullable: true
                properties:
                  spec:
                    description: One replica.
                    nullable: true
                    properties:
                      clusterSelector:
                        description: The clusters that a replica may go to. By default, any.
                        nullable: true
                        properties:
                          matchLabels:
                            additionalProperties:
                              type: string
                            description: The labels that an InferenceCluster must have.
                            nullable: true
                            type: object
                        type: object
                      engines:
                        description: The replica's engines. Each goes to one pool.
                        items:
                          description: One Standalone pod, or a gang of a Leader and its Workers.
                          properties:
                            computeDomain:
                              description: >-
                                Whether its pods join an NVIDIA ComputeDomain, for NVLink between nodes. Each
                                gang gets its own.
                              nullable: true
                              type: boolean
                            copies:
                              description: How many of this engine each replica has. By default 1.
                              format: int64
                              maximum: 1024.0
                              minimum: 1.0
                              nullable: true
                              type: integer
                            members:
                              description: The kinds of pod. At least one has a `nodeSelector`.
                              items:
                                description: One kind of pod.
                                properties:
                                  nodeSelector:
                                    description: What each pod needs. A member without one rides along on its engine's pool.
                                    nullable: true
                                    properties:
                                      cel:
                                        description: >-
                                          Replaced by `devices`. A deployment that has it is refused, and its status
                                          gives the rewrite.
                                        nullable: true
                                        type: string
                                      config:
                                        description: Settings for the drivers, as in a ResourceClaim.
                                        items:
                                          description: Settings for a driver.
                                          properties:
                                            opaque:
                                              description: Settings that only the driver understands.
                                              nullable: true
                                              properties:
                                                driver:
                                                  default: ""
                                                  description: The driver that the parameters are for.
                                                  type: string
                                                parameters:
                                                  description: Any object.
                                                  type: object
                                                  x-kubernetes-preserve-unknown-fields: true
                                              required:
                                              - parameters
                                              type: object
                                            requests:
                                              description: The requests that it applies to. Without any, it applies to all.
                                              items:
                                                type: string
                                              nullable: true
                                              type: array
                                          type: object
                                        nullable: true
                                        type: array
                                      constraints:
                                        description: Relations between the requests' devices, as in a ResourceClaim.
                                        items:
                                          description: Relates the devices of several requests.
                                          properties:
                                            distinctAttribute:
                                              description: An attribute, as `domain/name`, in which the devices must all differ.
                                              nullable: true
                                              type: string
                                            matchAttribute:
                                              description: An attribute, as `domain/name`, that the devices must agree on.
                                              nullable: true
                                              type: string
                                            requests:
                                              description: >-
                                                The requests that it covers, as `request` or `request/subrequest`. Without any,
                                                it covers all.
                                              items:
                                                type: string
                                              nullable: true
                                              type: array
                                          type: object
                                        nullable: true
                                        type: array
                                      devices:
                                        description: The requests, which take distinct devices of one node.
                                        items:
                                          description: Some devices of one kind.
                                          properties:
                                            allocationMode:
                                              description: "`ExactCount`, the default, or `All` for every matching device of the node."
                                              nullable: true
                                              type: string
                                            capacity:
                                              description: What each device must have of its capacities.
                                              nullable: true
                                              properties:
                                                requests:
                                                  additionalProperties:
                                                    x-kubernetes-int-or-string: true
                                                  description: The amount of each capacity, by name.
                                                  nullable: true
                                                  type: object
                                              type: object
                                            count:
                                              description: How many devices each pod needs. By default 1.
                                              format: int64
                                              minimum: 1.0
                                              nullable: true
                                              type: integer
                                            deviceClassName:
                                              description: >-
                                                The DeviceClass to claim from. By default it is that of the pool's matching
                                                devices.
                                              nullable: true
                                              type: string
                                            firstAvailable:
                                              description: >-
                                                Requests to try in order, in place of this one's own demands. They cannot have
                                                alternatives in turn.
                                              items:
                                                description: Some devices of one kind.
                                                properties:
                                                  allocationMode:
                                                    description: "`ExactCount`, the default, or `All` for every matching device of the node."
                                                    nullable: true
                                                    type: string
                                                  capacity:
                                                    description: What each device must have of its capacities.
                                                    nullable: true
                                                    properties:
                                                      requests:
                                                        additionalProperties:
                                                          x-kubernetes-int-or-string: true
                                                        description: The amount of each capacity, by name.
                                                        nullable: true
                                                        type: object
                                                    type: object
                                                  count:
                                                    description: How many devices each pod needs. By default 1.
                                                    format: int64
                                                    minimum: 1.0
                                                    nullable: true
                                                    type: integer
                                                  deviceClassName:
                                                    description: >-
                                                      The DeviceClass to claim from. By default it is that of the pool's matching
                                                      devices.
                                                    nullable: true
                                                    type: string
                                                  firstAvailable:
                                                    description: >-
                                                      Requests to try in order, in place of this one's own demands. They cannot have
                                                      alternatives in turn.
                                                    maxProperties: 0
                                                    nullable: true
                                                    type: object
                                                  name:
                                                    description: A DNS label, by which `constraints` and `config` refer to it.
                                                    maxLength: 63
                                                    minLength: 1
                                                    type: string
                                                  selectors:
                                                    description: >-
                                                      What each device must satisfy. At least one is required, unless there is
                                                      `deviceClassName` or `firstAvailable`.
                                                    items:
                                                      description: One condition on a device.
                                                      properties:
                                                        cel:
                                                          description: An expression in the CEL of Kubernetes' DRA, which goes into the claim as it is.
                                                          maxLength: 10240
                                                          minLength: 1
                                                          type: string
                                                      required:
                                                      - cel
                                                      type: object
                                                    maxItems: 32
                                                    minItems: 1
                                                    nullable: true
                                                    type: array
                                                  tolerations:
                                                    description: The device taints to put up with.
                                                    items:
                                                      description: Puts up with a taint.
                                                      properties:
                                                        effect:
                                                          description: "`NoSchedule` or `NoExecute`. Without one, both are tolerated."
                                                          nullable: true
                                                          type: string
                                                        key:
                                                          description: The taint's key. Without one, any key is tolerated.
                                                          nullable: true
                                                          type: string
                                                        operator:
                                                          description: "`Equal`, the default, or `Exists` for any value."
                                                          nullable: true
                                                          type: string
                                                        tolerationSeconds:
                                                          description: How long a `NoExecute` taint is tolerated.
                                                          format: int64
                                                          nullable: true
                                                          type: integer
                                                        value:
                                                          description: The taint's value.
                                                          nullable: true
                                                          type: string
                                                      type: object
                                                    nullable: true
                                                    type: array
                                                required:
                                                - name
                                                type: object
                                              nullable: true
                                              type: array
                                            name:
                                              description: A DNS label, by which `constraints` and `config` refer to it.
                                              maxLength: 63
                                              minLength: 1
                                              type: string
                                            selectors:
                                              description: >-
                                                What each device must satisfy. At least one is required, unless there is
                                                `deviceClassName` or `firstAvailable`.
                                              items:
                                                description: One condition on a device.
                                                properties:
                                                  cel:
                                                    description: An expression in the CEL of Kubernetes' DRA, which goes into the claim as it is.
                                                    maxLength: 10240
                                                    minLength: 1
                                                    type: string
                                                required:
                                                - cel
                                                type: object
                                              maxItems: 32
                                              minItems: 1
                                              nullable: true
                                              type: array
                                            tolerations:
                                              description: The device taints to put up with.
                                              items:
                                                description: Puts up with a taint.
                                                properties:
                                                  effect:
                                                    description: "`NoSchedule` or `NoExecute`. Without one, both are tolerated."
                                                    nullable: true
                                                    type: string
                                                  key:
                                                    description: The taint's key. Without one, any key is tolerated.
                                                    nullable: true
                                                    type: string
                                                  operator:
                                                    description: "`Equal`, the default, or `Exists` for any value."
                                                    nullable: true
                                                    type: string
                                                  tolerationSeconds:
                                                    description: How long a `NoExecute` taint is tolerated.
                                                    format: int64
                                                    nullable: true
                                                    type: integer
                                                  value:
                                                    description: The taint's value.
                                                    nullable: true
                                                    type: string
                                                type: object
                                              nullable: true
                                              type: array
                                          required:
                                          - name
                                          type: object
                                        maxItems: 32
                                        minItems: 1
                                        nullable: true
                                        type: array
                                    type: object
                                  role:
                                    description: "`Standalone` by default."
                                    enum:
                                    - Standalone
                                    - Leader
                                    - Worker
                                    - null
                                    nullable: true
                                    type: string
                                  template:
                                    description: The pod's template. An engine whose members all have one gets a workload.
                                    nullable: true
                                    type: object
                                    x-kubernetes-preserve-unknown-fields: true
                                  worker:
                                    description: The size of a Worker member.
                                    nullable: true
                                    properties:
                                      nodes:
                                        description: How many pods. By default 1.
                                        format: int64
                                        maximum: 4096.0
                                        minimum: 1.0
                                        nullable: true
                                        type: integer
                                    type: object
                                type: object
                                x-kubernetes-preserve-unknown-fields: true
                              maxItems: 16
                              minItems: 1
                              type: array
                            name:
                              description: A DNS label, unique in the deployment.
                              maxLength: 63
                              minLength: 1
                              type: string
                            topology:
                              description: How far apart a gang's pods may be.
                              nullable: true
                              properties:
                                within:
                                  description: |-
                                    The widest unit that a gang may take: `block`, `domain`, a higher level's name, or `pool`. By default it is the
                                    narrowest that could hold the gang.
                                  nullable: true
                                  type: string
                              type: object
                          required:
                          - members
                          - name
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                        maxItems: 16
                        minItems: 1
                        nullable: true
                        type: array
                      tolerations:
                        description: The cluster taints to put up with.
                        items:
                          description: Puts up with a taint.
                          properties:
                            effect:
                              description: "`NoSchedule` or `NoExecute`. Without one, both are tolerated."
                              nullable: true
                              type: string
                            key:
                              description: The taint's key. Without one, any key is tolerated.
                              nullable: true
                              type: string
                            operator:
                              description: "`Equal`, the default, or `Exists` for any value."
                              nullable: true
                              type: string
                            tolerationSeconds:
                              description: How long a `NoExecute` taint is tolerated.
                              format: int64
                              nullable: true
                              type: integer
                            value:
                              description: The taint's value.
                              nullable: true
                              type: string
                          type: object
                        nullable: true
                        type: array
                    type: object
                    x-kubernetes-preserve-unknown-fields: true
                type: object
                x-kubernetes-preserve-unknown-fields: true
              tolerations:
                description: The cluster taints to put up with.
                items:
                  description: Puts up with a taint.
                  properties:
                    effect:
                      description: "`NoSchedule` or `NoExecute`. Without one, both are tolerated."
                      nullable: true
                      type: string
                    key:
                      description: The taint's key. Without one, any key is tolerated.
                      nullable: true
                      type: string
                    operator:
                      description: "`Equal`, the default, or `Exists` for any value."
                      nullable: true
                      type: string
                    tolerationSeconds:
                      description: How long a `NoExecute` taint is tolerated.
                      format: int64
                      nullable: true
                      type: integer
                    value:
                      description: The taint's value.
                      nullable: true
                      type: string
                  type: object
                nullable: true
                type: array
              workload:
                description: "`External` if you attach your own workload to `status.claims`, and `Managed` if Berth is to make it."
                enum:
                - Managed
                - External
                - null
                nullable: true
                type: string
            type: object
            x-kubernetes-preserve-unknown-fields: true
          status:
            description: Where the replicas are and how far they have come.
            properties:
              claims:
                description: >-
                  The ResourceClaimTemplates for the pods, including those of a workload of your
                  own.
                items:
                  description: The claim of one member's pods.
                  properties:
                    engine:
                      description: The engine's name.
                      type: string
                    member:
                      description: The member's position in the engine, from 0.
                      format: int64
                      minimum: 0.0
                      type: integer
                    pods:
                      description: The member's pods in one replica.
                      format: int64
                      minimum: 0.0
                      type: integer
                    pools:
                      description: The pools on which they use this template.
                      items:
                        type: string
                      type: array
                    template:
                      description: The ResourceClaimTemplate's name.
                      type: string
                  required:
                  - engine
                  - member
                  - pods
                  - pools
                  - template
                  type: object
                type: array
              conditions:
                default: []
                description: "`Placed`, `Deployed` and `Ready`, and `AsDeclared` while the real devices differ from a class."
                items:
                  description: >-
                    Condition contains details for one aspect of the current state of this API
                    Resource.
                  properties:
                    lastTransitionTime:
                      description: >-
                        lastTransitionTime is the last time the condition transitioned from one status
                        to another. This should be when the underlying condition changed.  If that is not
                        known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: >-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      type: string
                    observedGeneration:
                      description: >-
                        observedGeneration represents the .metadata.generation that the condition was
                        set based upon. For instance, if .metadata.generation is currently 12, but the
                        .status.conditions[x].observedGeneration is 9, the condition is out of date with
                        respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: >-
                        reason contains a programmatic identifier indicating the reason for the
                        condition's last transition. Producers of specific condition types may define expected
                        values and meanings for this field, and whether the values are considered a
                        guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
              misses:
                description: Why the other pools do not fit.
                items:
                  description: Some pools that cannot take an engine.
                  properties:
                    code:
                      description: A stable name for the kind of reason.
                      type: string
                    engine:
                      description: The engine's name.
                      type: string
                    help:
                      description: What to do about it.
                      nullable: true
                      type: string
                    pools:
                      description: The pools.
                      items:
                        type: string
                      type: array
                    reason:
                      description: The reason, with the value seen.
                      type: string
                  required:
                  - code
                  - engine
                  - pools
                  - reason
                  type: object
                type: array
              observedGeneration:
                description: The generation of the spec that this status is about.
                format: int64
                nullable: true
                type: integer
              placements:
                description: Where the replicas are. The controller reads this back, so that they stay there.
                items:
                  description: >-
                    Some replicas that run the same on the same pools. A replica with a gang has an
                    entry to itself.
                  properties:
                    blocks:
                      description: The racks of its gangs.
                      items:
                        type: string
                      type: array
                    cluster:
                      description: The InferenceCluster.
                      type: string
                    copies:
                      additionalProperties:
                        format: int64
                        minimum: 0.0
                        type: integer
                      description: The copies of each engine that has more than one.
                      type: object
                    demand:
                      description: A digest of the devices that the engines asked for.
                      nullable: true
                      type: string
                    external:
                      description: The engines whose pods are your own.
                      items:
                        type: string
                      type: array
                    gangs:
                      description: Each copy of an engine that has a leader.
                      items:
                        description: A leader and its workers.
                        properties:
                          blockLabel:
                            description: The Node label that names its racks.
                            nullable: true
                            type: string
                          engine:
                            description: The engine's name.
                            type: string
                          id:
                            description: Its pods' `berth.dev/gang` label. A gang that starts anew gets a new one.
                            format: int64
                            minimum: 0.0
                            type: integer
                          pods:
                            description: A digest of its pods' uids, from when they were first all bound.
                            nullable: true
                            type: string
                          restarts:
                            description: How often it has been restarted in quick succession.
                            format: int64
                            minimum: 0.0
                            type: integer
                          segments:
                            description: Its pods, in the order of their ranks.
                            items:
                              description: Some of one member's pods.
                              properties:
                                block:
                                  description: Their rack, unless they may be anywhere in the pool.
                                  nullable: true
                                  type: string
                                member:
                                  description: The member's position in the engine, from 0.
                                  format: int64
                                  minimum: 0.0
                                  type: integer
                                pods:
                                  description: How many.
                                  format: int64
                                  minimum: 0.0
                                  type: integer
                              required:
                              - member
                              - pods
                              type: object
                            type: array
                          started:
                            description: When it was placed, in seconds since 1970.
                            format: int64
                            type: integer
                        required:
                        - engine
                        - id
                        - restarts
                        - segments
                        - started
                        type: object
                      type: array
                    outdated:
                      description: >-
                        True for replicas that are to be replaced although the spec is the same, as
                        when their claim would now differ.
                      type: boolean
                    pools:
                      additionalProperties:
                        type: string
                      description: Each engine's pool.
                      type: object
                    replicas:
                      description: How many.
                      format: int64
                      minimum: 0.0
                      type: integer
                    revision:
                      description: A digest of the spec that they run, and after a `-` one of their claims.
                      nullable: true
                      type: string
                    spared:
                      description: >-
                        True for replicas that are left as they are and do not count as placed, such as
                        those that await a replacement.
                      type: boolean
                    stalled:
                      description: True for replicas whose pods have not appeared. They hold no room.
                      type: boolean
                  required:
                  - cluster
                  - pools
                  - replicas
                  type: object
                type: array
              policy:
                description: The digest of the policy that last changed this status.
                nullable: true
                type: string
              replicas:
                default:
                  bound: 0
                  placed: 0
                  ready: 0
                  wanted: 0
                description: How many replicas have come how far.
                properties:
                  bound:
                    description: Replicas whose pods all have a node and their devices.
                    format: int64
                    minimum: 0.0
                    type: integer
                  placed:
                    description: Replicas with a pool for each engine.
                    format: int64
                    minimum: 0.0
                    type: integer
                  ready:
                    description: Replicas whose pods are all ready.
                    format: int64
                    minimum: 0.0
                    type: integer
                  wanted:
                    description: The spec's `replicas`.
                    format: int64
                    minimum: 0.0
                    type: integer
                required:
                - bound
                - placed
                - ready
                - wanted
                type: object
              selector:
                description: The labels of the pods that take requests, for a HorizontalPodAutoscaler.
                nullable: true
                type: string
              service:
                description: The Service over those pods.
                nullable: true
                type: string
              setbacks:
                description: Where pods were lately not bound in time.
                items:
                  description: A pool or a rack that is avoided for a while.
                  properties:
                    block:
                      description: The rack, unless it is the whole pool.
                      nullable: true
                      type: string
                    pool:
                      description: The pool.
                      type: string
                    revision:
                      description: A digest of the spec that it is about.
                      type: string
                    until:
                      description: When it is tried again, in seconds since 1970.
                      format: int64
                      type: integer
                  required:
                  - pool
                  - revision
                  - until
                  type: object
                type: array
              workload:
                description: "`External` once the pods are taken to be your own, unless `spec.workload` says whose they are."
                enum:
                - Managed
                - External
                - null
                nullable: true
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      scale:
        labelSelectorPath: .status.selector
        specReplicasPath: .spec.replicas
        statusReplicasPath: .status.replicas.placed
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: blocktopologies.berth.dev
spec:
  group: berth.dev
  names:
    categories:
    - berth
    kind: BlockTopology
    plural: blocktopologies
    singular: blocktopology
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.blockSizes
      name: Sizes
      type: string
    - jsonPath: .status.domains
      name: Domains
      type: integer
    - jsonPath: .status.racks
      name: Racks
      type: integer
    - jsonPath: .status.nodes
      name: Nodes
      type: integer
    - jsonPath: .status.leftOut
      name: Left out
      type: integer
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: State
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: >-
          Lays Nodes out in nested blocks that never move, as Node labels and as Slurm's
          block topology.
        properties:
          spec:
            description: >-
              Where the Nodes' ids come from, the shape of the blocks, and where the layout
              goes.
            properties:
              allow:
                description: The token in `status.held`, which lets that one change go ahead.
                nullable: true
                type: string
              baseLabel:
                default: accelerator.topograph.run/sub-domain
                description: The Node label that holds the id of its rack.
                pattern: >-
                  ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                type: string
              blockLabel:
                default: topology.berth.dev/block
                description: The label to write for a Node's block.
                pattern: >-
                  ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                type: string
              blocksPerDomain:
                description: "R: the racks in a full parent. Slurm needs a power of two, or `pad`. Without it the layout has one level."
                format: int32
                maximum: 32768.0
                minimum: 1.0
                nullable: true
                type: integer
              domainLabel:
                default: topology.berth.dev/domain
                description: The label to write for a Node's parent.
                pattern: >-
                  ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                type: string
              gracePeriodSeconds:
                default: 300
                description: How long a rack may be away before it becomes a placeholder.
                format: int32
                maximum: 2147483647.0
                minimum: 0.0
                type: integer
              keepNames:
                description: Keeps the names of the blocks or the switches in a ConfigMap that is adopted.
                type: boolean
              levels:
                description: Levels above the parents, narrowest first.
                items:
                  properties:
                    holds:
                      description: How many units of the level below each holds. A tree needs none.
                      format: int32
                      maximum: 32768.0
                      minimum: 1.0
                      nullable: true
                      type: integer
                    label:
                      description: >-
                        The Node label that holds the id of its unit. Berth writes
                        `topology.berth.dev/` and the part after the `/`.
                      pattern: >-
                        ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                      type: string
                  required:
                  - label
                  type: object
                type: array
              nameLabel:
                description: The Node label that holds the site's own name for its block.
                nullable: true
                pattern: >-
                  ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                type: string
              nodeSelector:
                additionalProperties:
                  type: string
                description: The labels that a Node must have to be laid out. By default every Node is.
                type: object
              nodesPerBlock:
                description: "N: the nodes in a full rack."
                format: int32
                maximum: 2147483647.0
                minimum: 1.0
                nullable: true
                type: integer
              pad:
                default: false
                description: Pads each parent and each wider unit with placeholders up to a power of two.
                type: boolean
              parentLabel:
                default: accelerator.topograph.run/domain
                description: The Node label that holds the id of its parent domain.
                pattern: >-
                  ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                type: string
              plugin:
                description: "The kind of Slurm topology: `block`, or `tree`, which needs no sizes."
                enum:
                - block
                - tree
                nullable: true
                type: string
              positionLabel:
                description: The Node label that holds its rack's position, counted from 1.
                nullable: true
                pattern: >-
                  ^([a-z0-9]([-a-z0-9.]*[a-z0-9])?/)?[A-Za-z0-9]([-A-Za-z0-9_.]{0,61}[A-Za-z0-9])?$
                type: string
              positionPattern:
                description: A regular expression whose first capture, in a rack's id, is its position.
                nullable: true
                type: string
              slinky:
                description: A Slurm cluster that Slinky runs on these Nodes.
                nullable: true
                properties:
                  cluster:
                    description: The name of the Slinky Controller, where the namespace has several.
                    nullable: true
                    pattern: ^[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?$
                    type: string
                  configMap:
                    description: >-
                      The ConfigMap to keep Slurm's topology in. Without it, only the names are
                      recorded, for `berth slurm`.
                    nullable: true
                    pattern: ^[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?$
                    type: string
                  key:
                    default: topology.conf
                    description: "The ConfigMap's key: `topology.conf` or `topology.yaml`."
                    enum:
                    - topology.conf
                    - topology.yaml
                    type: string
                  namespace:
                    description: >-
                      The namespace of the NodeSet pods, which give the Slurm names, and of the
                      ConfigMap.
                    pattern: ^[a-z0-9]([-a-z0-9.]{0,251}[a-z0-9])?$
                    type: string
                  slurmVersion:
                    description: >-
                      Slurm's release, such as "25.11". Placeholders, short blocks and
                      `topology.yaml` are written only from 25.05.
                    nullable: true
                    pattern: ^[0-9]{2}\.[0-9]{2}(\.[0-9]+)?$
                    type: string
                  topologyName:
                    default: berth
                    description: The name of Berth's topology in a `topology.yaml`.
                    pattern: ^[A-Za-z0-9][-A-Za-z0-9_./]{0,62}$
                    type: string
                required:
                - namespace
                type: object
            type: object
          status:
            description: The counts are of the last layout that was applied.
            nullable: true
            properties:
              blockSizes:
                default: ""
                description: Slurm's `BlockSizes`.
                type: string
              conditions:
                default: []
                description: "`Ready`, and once there is a layout `Complete`, `Labelled`, `Written` and `NoOverrides`."
                items:
                  description: >-
                    Condition contains details for one aspect of the current state of this API
                    Resource.
                  properties:
                    lastTransitionTime:
                      description: >-
                        lastTransitionTime is the last time the condition transitioned from one status
                        to another. This should be when the underlying condition changed.  If that is not
                        known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: >-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      type: string
                    observedGeneration:
                      description: >-
                        observedGeneration represents the .metadata.generation that the condition was
                        set based upon. For instance, if .metadata.generation is currently 12, but the
                        .status.conditions[x].observedGeneration is 9, the condition is out of date with
                        respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: >-
                        reason contains a programmatic identifier indicating the reason for the
                        condition's last transition. Producers of specific condition types may define expected
                        values and meanings for this field, and whether the values are considered a
                        guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
              domains:
                default: 0
                description: The parents that have a place.
                format: int64
                type: integer
              findings:
                default: []
                description: The first errors and warnings about the inventory.
                items:
                  type: string
                type: array
              held:
                description: A change that waits for `spec.allow`.
                nullable: true
                properties:
                  preview:
                    description: What would be renamed, moved or dropped.
                    items:
                      type: string
                    type: array
                  token:
                    description: What to put in `spec.allow`.
                    type: string
                required:
                - preview
                - token
                type: object
              ledgerNamespace:
                default: ""
                description: The namespace of the ConfigMap `berth-ledger-<name>`.
                type: string
              leftOut:
                default: 0
                description: The nodes that are in none of Slurm's blocks.
                format: int64
                type: integer
              nodes:
                default: 0
                description: The nodes in those racks.
                format: int64
                type: integer
              policy:
                description: The digest of the policy that gave the layout.
                type: string
              racks:
                default: 0
                description: The racks that are available.
                format: int64
                type: integer
            type: object
        required:
        - spec
        title: BlockTopology
        type: object
    served: true
    storage: true
    subresources:
      status: {}
---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: policymodules.berth.dev
spec:
  group: berth.dev
  names:
    categories:
    - berth
    kind: PolicyModule
    plural: policymodules
    singular: policymodule
  scope: Cluster
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.mode
      name: Mode
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: State
      type: string
    - jsonPath: .status.active.revision
      name: Active
      type: string
    - jsonPath: .spec.source
      name: Source
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: Sets the WebAssembly policy that makes Berth's decisions.
        properties:
          spec:
            description: >-
              The policy that the controller runs. The oldest PolicyModule of each mode
              counts.
            properties:
              approved:
                description: >-
                  The revision that may become active although it takes away nodes, features or
                  replicas.
                nullable: true
                pattern: ^sha256:[0-9a-f]{64}$
                type: string
              digest:
                description: Take only the module with this SHA-256.
                nullable: true
                pattern: ^sha256:[0-9a-f]{64}$
                type: string
              mode:
                default: Enforce
                description: "`Enforce` applies the policy's answers. `Shadow` only compares them with the active policy's."
                enum:
                - Enforce
                - Shadow
                type: string
              publicKeys:
                description: Take only a module that cosign signed with one of these keys, each in PEM.
                items:
                  type: string
                type: array
              rolledBack:
                description: The revision that gives way to the previous policy, and is not taken up again.
                nullable: true
                pattern: ^sha256:[0-9a-f]{64}$
                type: string
              settings:
                description: "The policy's settings, which it validates. The built-in policy takes rules in CEL: `refuse`, `prefer`, `features` and `blockName`."
                type: object
                x-kubernetes-preserve-unknown-fields: true
              source:
                default: builtin
                description: "`builtin`, a path in the controller's pod, `oci://REGISTRY/NAME:TAG` or `oci://REGISTRY/NAME@sha256:...`."
                minLength: 1
                type: string
            type: object
          status:
            description: Which policy is active, and what became of the one on offer.
            nullable: true
            properties:
              active:
                description: The policy whose answers are applied.
                nullable: true
                properties:
                  contract:
                    description: The version of `berth:policy` that the module exports. Absent for 0.1.
                    nullable: true
                    type: string
                  digest:
                    description: The SHA-256 of the module.
                    type: string
                  revision:
                    description: A digest of the module and its settings together.
                    type: string
                  settings:
                    description: The settings, as JSON text.
                    type: string
                  source:
                    description: Where it came from. A registry's artifact is named by its digest.
                    type: string
                required:
                - digest
                - revision
                - settings
                - source
                type: object
              candidate:
                description: What became of the policy that the source offers.
                nullable: true
                properties:
                  changes:
                    description: What it would change, the most serious first, and at most 20 lines.
                    items:
                      type: string
                    type: array
                  message:
                    description: Why it is in that state.
                    type: string
                  revision:
                    description: The digest that approves it. Absent if it could not be loaded.
                    nullable: true
                    type: string
                  state:
                    description: Where an offered policy stands.
                    enum:
                    - Active
                    - Pending
                    - AwaitingApproval
                    - Refused
                    - RolledBack
                    - SourceUnreachable
                    - Shadowing
                    type: string
                required:
                - message
                - state
                type: object
              conditions:
                default: []
                description: "`Ready` is true while the policy on offer runs in the mode asked for."
                items:
                  description: >-
                    Condition contains details for one aspect of the current state of this API
                    Resource.
                  properties:
                    lastTransitionTime:
                      description: >-
                        lastTransitionTime is the last time the condition transitioned from one status
                        to another. This should be when the underlying condition changed.  If that is not
                        known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: >-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      type: string
                    observedGeneration:
                      description: >-
                        observedGeneration represents the .metadata.generation that the condition was
                        set based upon. For instance, if .metadata.generation is currently 12, but the
                        .status.conditions[x].observedGeneration is 9, the condition is out of date with
                        respect to the current state of the instance.
                      format: int64
                      type: integer
                    reason:
                      description: >-
                        reason contains a programmatic identifier indicating the reason for the
                        condition's last transition. Producers of specific condition types may define expected
                        values and meanings for this field, and whether the values are considered a
                        guaranteed API. The value should be a CamelCase string. This field may not be empty.
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                type: array
              faulted:
                description: >-
                  The policy that was rolled back for faulting. It stays out until the source
                  offers another.
                nullable: true
                properties:
                  changes:
                    description: What it would change, the most serious first, and at most 20 lines.
                    items:
                      type: string
                    type: array
                  message:
                    description: Why it is in that state.
                    type: string
                  revision:
                    description: The digest that approves it. Absent if it could not be loaded.
                    nullable: true
                    type: string
                  state:
                    description: Where an offered policy stands.
                    enum:
                    - Active
                    - Pending
                    - AwaitingApproval
                    - Refused
                    - RolledBack
                    - SourceUnreachable
                    - Shadowing
                    type: string
                required:
                - message
                - state
                type: object
              previous:
                description: The policy that a rollback returns to.
                nullable: true
                properties:
                  contract:
                    description: The version of `berth:policy` that the module exports. Absent for 0.1.
                    nullable: true
                    type: string
                  digest:
                    description: The SHA-256 of the module.
                    type: string
                  revision:
                    description: A digest of the module and its settings together.
                    type: string
                  settings:
                    description: The settings, as JSON text.
                    type: string
                  source:
                    description: Where it came from. A registry's artifact is named by its digest.
                    type: string
                required:
                - digest
                - revision
                - settings
                - source
                type: object
              shadow:
                description: The policy that runs beside the active one and is never applied.
                nullable: true
                properties:
                  changes:
                    description: What it would change, the most serious first, and at most 20 lines.
                    items:
                      type: string
                    type: array
                  differences:
                    description: How many of its results differ from the active policy's on the current inputs.
                    format: uint32
                    minimum: 0.0
                    type: integer
                  failures:
                    description: On how many of the current inputs it fails.
                    format: uint32
                    minimum: 0.0
                    type: integer
                  message:
                    description: Why it is in that state.
                    type: string
                  revision:
                    description: The digest that approves it. Absent if it could not be loaded.
                    nullable: true
                    type: string
                  state:
                    description: Where an offered policy stands.
                    enum:
                    - Active
                    - Pending
                    - AwaitingApproval
                    - Refused
                    - RolledBack
                    - SourceUnreachable
                    - Shadowing
                    type: string
                required:
                - differences
                - failures
                - message
                - state
                type: object
            type: object
        required:
        - spec
        title: PolicyModule
        type: object
    served: true
    storage: true
    subresources:
      status: {}
