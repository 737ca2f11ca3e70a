apiVersion: v1
kind: Namespace
metadata:
  name: checkout
  labels: {example.com/team: payments}
