{{- $release := include "postern.release" . | fromJson }}
{{- range $release.workloads }}
{{- /* A Pepr module's two workloads share one account. */}}
{{- if eq .account .name }}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "postern.metadata" (list $release .component .account) | nindent 2 }}
  {{- with .values.serviceAccountAnnotations }}
  annotations: {{ include "postern.texts" . }}
  {{- end }}
automountServiceAccountToken: {{ .token | default false }}
{{- if has .role (list "watcher" "stackset") }}
{{- include (print "postern.rbac." .role) (list $ $release .) }}
{{- else if .rules }}
{{- $name := include "postern.name" (print $release.clusterPrefix "-" .component) }}
{{- include "postern.grant" (dict "release" $release "workload" . "name" $name "rules" .rules) }}
{{- end }}
{{- end }}
{{- end }}
