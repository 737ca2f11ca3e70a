{{- $release := include "postern.release" . | fromJson }}
{{- $secrets := dict }}
{{- if not $release.module.isBuilt }}
{{- $module := dict "apiVersion" "postern.dev/v1" "kind" "Module" "metadata" (dict "name" $release.module.name) "spec" (dict "onError" "ignore") }}
{{- $_ := set $secrets "policies" (dict "module.json" (toJson $module) "starter.yaml" (.Files.Get "files/starter.yaml")) }}
{{- else if not $release.module.image }}
{{- range $payload, $digest := $release.module.digests }}
{{- $archive := $.Subcharts.payload.Files.Get (printf "module/%s.tar.gz" $digest) }}
{{- $_ := set $secrets $payload (dict "module.tar.gz" (required "the chart has lost its module; run `postern build` again" $archive)) }}
{{- end }}
{{- end }}
{{- range $payload, $files := $secrets }}
---
# The name stays across upgrades, so that a Pod of the old ReplicaSet can always start.
apiVersion: v1
kind: Secret
metadata:
  {{- include "postern.metadata" (list $release "" (include "postern.payloadSecret" (list $release $payload))) | nindent 2 }}
data:
  {{- range $name, $content := $files }}
  {{ $name }}: {{ b64enc $content }}
  {{- end }}
{{- end }}
