apiVersion: postern.dev/v1
kind: Exception
metadata: {name: checkout-peak}
spec:
  rules: [replica-limit/production]
  when: {kind: Deployment, namespaces: [shop], name: checkout}
  reason: scales out for sales
