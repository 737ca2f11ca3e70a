apiVersion: networking.k8s.io/v1
kind: Ingress
metadata: {name: blog, namespace: marketing}
spec:
  rules: [{host: blog.example.org}]
