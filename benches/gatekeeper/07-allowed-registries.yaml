apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata: {name: allowedregistries}
spec:
  crd:
    spec:
      names: {kind: AllowedRegistries}
      validation:
        openAPIV3Schema:
          type: object
          properties:
            registries: {type: array, items: {type: string}}
  targets:
    - target: admission.k8s.gatekeeper.sh
      code:
        - engine: Rego
          source:
            version: v1
            rego: |
              package allowedregistries

              violation contains {"msg": "Images must come from an allowed registry"} if {
                some field in ["containers", "initContainers", "ephemeralContainers"]
                some container in input.review.object.spec[field]
                not allowed(container)
              }

              allowed(container) if strings.any_prefix_match(container.image, input.parameters.registries)
---
apiVersion: constraints.gatekeeper.sh/v1beta1
kind: AllowedRegistries
metadata: {name: allowed-registries}
spec:
  match:
    kinds: [{apiGroups: [""], kinds: [Pod]}]
  parameters:
    registries: [registry.example.com/, mirror.example.com/]
