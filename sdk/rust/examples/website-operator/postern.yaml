apiVersion: postern.dev/v1
kind: Module
metadata: {name: website-operator}
