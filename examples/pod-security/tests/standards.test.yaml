apiVersion: postern.dev/v1
kind: Test
metadata: {name: pod-security}
spec:
  cases:
    - name: an ordinary Pod meets baseline
      object: &ordinary
        apiVersion: v1
        kind: Pod
        metadata: {name: web}
        spec:
          containers: [{name: web, image: "registry.example.com/web:1"}]
      expect: {allowed: true}

    - name: production asks for more
      namespace: prod-shop
      object: *ordinary
      expect:
        allowed: false
        code: 403
        deniedBy: [pod-security/restricted]
        messages:
          - production needs the restricted standard
          - container "web" must set securityContext.allowPrivilegeEscalation to false
          - container "web" must set securityContext.runAsNonRoot to true
          - container "web" must set securityContext.capabilities.drop to ["ALL"]
          - container "web" must set securityContext.seccompProfile.type to "RuntimeDefault"

    - name: a hardened Pod runs in production
      namespace: prod-shop
      object:
        apiVersion: v1
        kind: Pod
        metadata: {name: web}
        spec:
          securityContext: {runAsNonRoot: true, seccompProfile: {type: RuntimeDefault}}
          containers:
            - name: web
              image: registry.example.com/web:1
              securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
      expect: {allowed: true}

    - name: the log shipper may mount the node's logs
      object:
        apiVersion: apps/v1
        kind: DaemonSet
        metadata: {name: logs}
        spec:
          template:
            spec:
              volumes: [&logs {name: logs, hostPath: {path: /var/log}}]
              containers: [&shipper {name: ship, image: "registry.example.com/platform/log-shipper:2"}]
      expect: {allowed: true}

    - name: another image beside it may not
      object:
        apiVersion: v1
        kind: Pod
        metadata: {name: logs}
        spec:
          volumes: [*logs]
          containers: [*shipper, {name: shell, image: "busybox:1"}]
      expect:
        allowed: false
        deniedBy: [pod-security/baseline]
        messages: [control hostPathVolumes]
