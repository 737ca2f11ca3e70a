apiVersion: postern.dev/v1
kind: Capability
metadata: {name: pod-security}
spec:
  rules:
    - name: baseline
      when: {kind: workloads}
      validate:
        podSecurity:
          level: baseline
          exclude:
            # The log shipper reads the node's files. Every other control still holds for it.
            - control: hostPathVolumes
              images: ["registry.example.com/platform/log-shipper:*"]
    - name: restricted
      when: {kind: workloads, namespaceRegex: ["^prod-"]}
      validate:
        # Pinned, so that an upgrade of Postern refuses nothing new in production.
        podSecurity: {level: restricted, version: v1.34}
        message: production needs the restricted standard
        code: 403
