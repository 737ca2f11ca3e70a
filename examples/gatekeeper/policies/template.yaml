apiVersion: templates.gatekeeper.sh/v1
kind: ConstraintTemplate
metadata:
  name: hostowners
  annotations:
    description: An Ingress uses only allowed domains, and no host that another namespace has.
    metadata.gatekeeper.sh/requires-sync-data: '[[{"groups": ["networking.k8s.io"], "versions": ["v1"], "kinds": ["Ingress"]}]]'
spec:
  crd:
    spec:
      names: {kind: HostOwners}
      validation:
        openAPIV3Schema:
          type: object
          required: [domains]
          properties:
            domains: {type: array, items: {type: string}}
  targets:
    - target: admission.k8s.gatekeeper.sh
      rego: |
        package hostowners

        import data.lib.ingress

        violation[{"msg": msg}] {
          host := ingress.hosts(input.review.object)[_]
          not strings.any_suffix_match(host, input.parameters.domains)
          msg := sprintf("%v is not in %v", [host, input.parameters.domains])
        }

        violation[{"msg": msg}] {
          other := data.inventory.namespace[namespace]["networking.k8s.io/v1"].Ingress[name]
          namespace != input.review.namespace
          shared := ingress.hosts(other) & ingress.hosts(input.review.object)
          msg := sprintf("%v belongs to %v/%v", [shared[_], namespace, name])
        }
      libs:
        - |
          package lib.ingress

          hosts(ingress) = {rule.host | rule := ingress.spec.rules[_]}
