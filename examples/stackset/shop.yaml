# The application of the walk-through in docs/stackset.md.
apiVersion: v1
kind: Namespace
metadata:
  name: shop
---
# A template. Each Stack gets an immutable copy, so an edit here reaches only later versions.
apiVersion: v1
kind: ConfigMap
metadata:
  name: pages
  namespace: shop
data:
  index.html: blue
---
apiVersion: zalando.org/v1
kind: StackSet
metadata:
  name: web
  namespace: shop
  labels:
    application: shop
  annotations:
    alpha.stackset-controller.zalando.org/prescale-stacks: "yes"
spec:
  ingress:
    hosts: [shop.example.org]
    backendPort: http
  stackLifecycle:
    scaledownTTLSeconds: 600
    limit: 3
  stackTemplate:
    spec:
      version: blue
      replicas: 2
      autoscaler:
        minReplicas: 2
        maxReplicas: 10
        metrics:
          - type: CPU
            averageUtilization: 60
      configurationResources:
        - configMapRef:
            name: pages
      podTemplate:
        spec:
          containers:
            - name: web
              image: nginx:1.28
              ports:
                - name: http
                  containerPort: 80
              readinessProbe:
                httpGet: {path: /, port: http}
              resources:
                requests: {cpu: 100m, memory: 64Mi}
              volumeMounts:
                - name: pages
                  mountPath: /usr/share/nginx/html
          volumes:
            - name: pages
              configMap:
                name: pages
