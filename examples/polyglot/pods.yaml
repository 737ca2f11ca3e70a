# Every backend signs this one.
apiVersion: v1
kind: Pod
metadata:
  name: good
  labels: {team: shop}
spec:
  containers:
    - name: web
      image: nginx:1.29
      resources: {limits: {memory: 64Mi}}
---
# Every backend refuses this one.
apiVersion: v1
kind: Pod
metadata:
  name: bad
spec:
  hostNetwork: true
  containers:
    - name: web
      image: nginx:latest
      securityContext: {privileged: true}
