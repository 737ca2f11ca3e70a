{{/* A role, and its binding to a workload's account. It takes release, workload, name and rules, and may take namespace and annotations. */}}
{{- define "postern.grant" -}}
{{- $kind := empty .namespace | ternary "ClusterRole" "Role" -}}
{{- $metadata := dict "name" .name "labels" (include "postern.labels" (list .release .workload.component dict) | fromYaml) -}}
{{- with .namespace }}{{ $_ := set $metadata "namespace" . }}{{ end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  {{- toYaml (merge (pick . "annotations") $metadata) | nindent 2 }}
rules:
  {{- range .rules }}
  - {{ toJson . }}
  {{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  {{- toYaml $metadata | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ .name }}}
subjects:
  - {kind: ServiceAccount, name: {{ .workload.account }}, namespace: {{ quote .release.namespace }}}
{{- end }}

{{/* (root, release, workload): the StackSet controller's roles, from files/stackset-rbac.json. */}}
{{- define "postern.rbac.stackset" -}}
{{- $root := first . }}{{ $release := index . 1 }}{{ $stackset := $root.Values.stackset -}}
{{- $source := $root.Files.Get "files/stackset-rbac.json" | fromJson -}}
{{- $rules := $source.always -}}
{{- range $feature, $isOn := $stackset.support -}}
{{- if $isOn }}{{ $rules = concat $rules (get $source.support $feature) }}{{ end -}}
{{- end -}}
{{- if or $stackset.namespace $stackset.controllerId -}}
{{- $suffix := printf "%s/%s" $stackset.namespace $stackset.controllerId | sha1sum | trunc 10 -}}
{{- range $source.leader -}}
{{- if .resourceNames }}{{ $_ := set . "resourceNames" (list (print (first .resourceNames) "-" $suffix)) }}{{ end -}}
{{- end -}}
{{- end -}}
{{- $grant := dict "release" $release "workload" (last .) -}}
{{- $name := include "postern.name" (print $release.clusterPrefix "-stackset") -}}
{{- include "postern.grant" (merge (dict "name" $name "namespace" $stackset.namespace "rules" $rules) $grant) -}}
{{- include "postern.grant" (merge (dict "name" (print $release.prefix "-stackset-leader") "namespace" $release.namespace "rules" $source.leader) $grant) -}}
{{- end }}
