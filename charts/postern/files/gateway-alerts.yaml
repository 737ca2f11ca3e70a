- alert: PosternNoGateway
  expr: absent(up{namespace="RELEASE_NAMESPACE", pod=~"GATEWAY_NAME-.*"} == 1)
  for: 2m
  labels: {severity: critical}
  annotations:
    summary: No gateway is up
    description: Every request that the webhooks cover follows the failure policy.
