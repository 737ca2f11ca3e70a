apiVersion: postern.dev/v1
kind: Capability
metadata:
  name: workloads
spec:
  rules:
    - name: pinned-images
      when: {kind: workloads}
      variables:
        - name: floating
          expression: >-
            containers.filter(c, c.image.endsWith(':latest') || !c.image.matches(':[^/]+$'))
      validate:
        expression: size(variables.floating) == 0
        message: "pin the image of ${variables.floating.map(c, c.name).join(', ')} to a tag or digest"

    - name: team-label
      when: {kind: workloads}
      mode: warn
      validate:
        expression: pod.?metadata.?labels.?team.hasValue()
        message: Pods should have the label team

    - name: secure-defaults
      when: {kind: workloads}
      mutate:
        pod:
          defaults:
            spec:
              securityContext:
                seccompProfile: {type: RuntimeDefault}
        containers:
          defaults:
            securityContext: {allowPrivilegeEscalation: false}
          # The API server refuses a privileged container that forbids escalation.
          condition: "!container.?securityContext.?privileged.orValue(false)"
---
apiVersion: postern.dev/v1
kind: Exception
metadata:
  name: nightly-builds
spec:
  rules: [workloads/pinned-images]
  when: {kind: workloads, namespaces: [nightly]}
  reason: these test whatever was built last
