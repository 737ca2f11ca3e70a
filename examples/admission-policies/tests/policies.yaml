apiVersion: postern.dev/v1
kind: Test
metadata: {name: admission-policies}
spec:
  context: [namespaces.yaml]
  cases:
    - name: production has a limit
      object: deployment.yaml
      namespace: shop
      expect:
        allowed: false
        code: 403
        deniedBy: [replica-limit/production]
        messages: [at most 5 replicas are allowed]
    - name: staging has none
      object: deployment.yaml
      namespace: staging
      expect: {allowed: true, rules: {replica-limit/production: skipped}}
    - name: checkout is exempt
      object:
        apiVersion: apps/v1
        kind: Deployment
        metadata: {name: checkout, namespace: shop}
        spec: {replicas: 20}
      expect: {allowed: true, rules: {replica-limit/production: exempt}}
    - name: a Pod that asks gets the proxy
      object:
        apiVersion: v1
        kind: Pod
        metadata: {name: web, labels: {example.com/proxy: "true"}}
        spec: {containers: [{name: web, image: "nginx:1.29", env: [{name: MODE, value: live}]}]}
      expect:
        allowed: true
        object:
          spec:
            containers:
              - name: web
                env: [{name: MODE, value: live}, {name: HTTPS_PROXY, value: "http://proxy.platform:3128"}]
