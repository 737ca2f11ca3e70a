apiVersion: apps/v1
kind: Deployment
metadata:
  name: orders
  namespace: shop
spec:
  selector:
    matchLabels: {app: orders}
  template:
    metadata:
      labels: {app: orders, team: checkout}
    spec:
      containers:
        - name: orders
          image: registry.example.com/orders:2.14.3
