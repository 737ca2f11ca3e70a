{{- $release := include "postern.release" . | fromJson }}
{{- range $release.definitions.rendered }}
{{ $.Subcharts.payload.Files.Get (printf "module-definitions/%s.yaml" .) }}
{{- end }}
