{{- $release := include "postern.release" . | fromJson }}
{{- if $release.gateway }}
{{- range list "Mutating" "Validating" }}
---
# The watcher writes the webhooks. The object is the release's, so that an uninstall removes it.
apiVersion: admissionregistration.k8s.io/v1
kind: {{ . }}WebhookConfiguration
metadata:
  name: {{ $release.webhook }}
  labels:
    {{- include "postern.labels" (list $release "" (dict "postern.dev/namespace" $release.namespace)) | nindent 4 }}
{{- end }}
{{- end }}
