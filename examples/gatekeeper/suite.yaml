apiVersion: test.gatekeeper.sh/v1alpha1
kind: Suite
metadata: {name: host-owners}
tests:
  - name: company-hosts
    template: policies/template.yaml
    constraint: policies/constraint.yaml
    cases:
      - name: own-host
        object: samples/shop.yaml
        inventory: [samples/shop.yaml]
        assertions: [{violations: no}]
      - name: taken-host
        object: samples/copy.yaml
        inventory: [samples/shop.yaml]
        assertions: [{violations: 1, message: ^shop.example.com belongs to shop/shop$}]
      - name: foreign-domain
        object: samples/foreign.yaml
        assertions: [{violations: 1, message: is not in}]
