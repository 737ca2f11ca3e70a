{{- $release := include "postern.release" . | fromJson }}
{{- $classes := list }}
{{- range $release.workloads }}
{{- if hasPrefix "system-" (.values.priorityClassName | default "") }}
{{- $classes = append $classes .values.priorityClassName }}
{{- end }}
{{- end }}
{{- if and .Values.resourceQuota.enabled $classes }}
apiVersion: v1
kind: ResourceQuota
metadata:
  {{- include "postern.metadata" (list $release "" (print $release.prefix "-priority")) | nindent 2 }}
spec:
  # It is here to permit the classes, not to limit them.
  hard: {pods: 1k}
  scopeSelector:
    matchExpressions:
      - scopeName: PriorityClass
        operator: In
        values: {{ uniq $classes | sortAlpha | toJson }}
{{- end }}
