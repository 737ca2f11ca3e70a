{{/* A name that suits any object: at most 63 characters, from a letter on. A hash keeps cut ones apart. */}}
{{- define "postern.name" -}}
{{- $name := . | replace "." "-" -}}
{{- if regexMatch "^[0-9]" $name }}{{ $name = print "x" $name }}{{ end -}}
{{- include "postern.shorten" (list $name 63) -}}
{{- end }}

{{/* (text, length) */}}
{{- define "postern.shorten" -}}
{{- $text := first . -}}
{{- if gt (len $text) (last .) -}}
{{ regexReplaceAll "-+$" (trunc (sub (last .) 9 | int) $text) "" }}-{{ sha256sum $text | trunc 8 }}
{{- else -}}
{{ $text }}
{{- end -}}
{{- end }}

{{/* A map as JSON, with each value a string: `--set` makes numbers and booleans of some. */}}
{{- define "postern.texts" -}}
{{- $texts := dict -}}
{{- range $key, $value := . -}}
{{- $_ := set $texts $key (kindIs "string" $value | ternary $value (toJson $value)) -}}
{{- end -}}
{{- toJson $texts -}}
{{- end }}

{{/* (release, component): the labels that select a component's Pods. */}}
{{- define "postern.selector" -}}
app.kubernetes.io/part-of: postern
app.kubernetes.io/instance: {{ (first .).instance | quote }}
app.kubernetes.io/component: {{ last . | quote }}
{{- end }}

{{/* (release, component or "", more labels). Postern's own labels win. */}}
{{- define "postern.labels" -}}
{{- $release := first . -}}
{{- $labels := mergeOverwrite (dict) $release.labels (include "postern.texts" (last .) | fromJson) $release.ownLabels -}}
{{- with index . 1 }}{{ $_ := set $labels "app.kubernetes.io/component" . }}{{ end -}}
{{- toYaml $labels -}}
{{- end }}

{{/* (release, component or "", name): the metadata of an object in the release's namespace. */}}
{{- define "postern.metadata" -}}
name: {{ last . | quote }}
namespace: {{ (first .).namespace | quote }}
labels:
  {{- include "postern.labels" (list (first .) (index . 1) dict) | nindent 2 }}
{{- end }}
