# The API server begins each trace, so that mutation and validation share one.
apiVersion: apiserver.config.k8s.io/v1
kind: TracingConfiguration
endpoint: jaeger:4317
samplingRatePerMillion: 1000000
