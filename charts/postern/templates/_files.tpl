{{/*
(root, release, workload, security context): the init container. It unpacks a module that does not
come as text, and holds a gateway back until its backends are there.
*/}}
{{- define "postern.preparation" -}}
{{- $root := first . }}{{ $release := index . 1 }}{{ $workload := index . 2 }}{{ $module := $release.module -}}
{{- $isPacked := include "postern.isPacked" (list $release $workload) -}}
- name: postern-prepare
  image: {{ $module.image | default $workload.image | quote }}
  imagePullPolicy: {{ $root.Values.imagePullPolicy }}
  args:
    - prepare
    {{- if $isPacked }}
    {{- if $module.image }}
    - --archive=/module/{{ get $module.digests $workload.payload }}.tar.gz
    {{- else }}
    - --archive=/etc/postern/module/module.tar.gz
    {{- end }}
    - --into=/var/lib/postern/module
    {{- end }}
    - --exit-zero-on-sigterm
    {{- if eq $workload.role "gateway" }}
    - --wait-timeout={{ int $workload.values.backendWaitSeconds }}s
    - --wait-while={{ $workload.host }}:9090
    {{- range $release.backends }}
    {{- if .host }}
    - --wait-for={{ .host }}|{{ .clusterIp }}:9443
    {{- end }}
    {{- end }}
    {{- end }}
  terminationMessagePolicy: FallbackToLogsOnError
  resources:
    {{- toYaml $workload.values.resources | nindent 4 }}
  securityContext:
    {{- toYaml (last .) | nindent 4 }}
  {{- if $isPacked }}
  volumeMounts:
    - {name: module, mountPath: /var/lib/postern/module}
    {{- if not $module.image }}
    - {name: archive, mountPath: /etc/postern/module, readOnly: true}
    {{- end }}
  {{- end }}
{{- end }}

{{/* (release, workload): not empty if its files come as an archive. */}}
{{- define "postern.isPacked" -}}
{{- with (last .).payload -}}
{{- if or (first $).module.image (get (first $).payloads .).isPacked }}true{{ end -}}
{{- end -}}
{{- end }}

{{/* (root, release, workload): the main container's mounts, then the Pod's volumes. No subPath: it never updates. */}}
{{- define "postern.volumes" -}}
{{- $release := index . 1 }}{{ $workload := last . -}}
{{- $secrets := dict -}}
{{- if and $workload.identity (ne $workload.role "watcher") -}}
{{- $_ := set $secrets "tls" (printf "%s-tls-%s" $release.prefix $workload.identity) -}}
{{- end -}}
{{- if and (eq $workload.role "gateway") (first .).Values.gateway.clientCa -}}
{{- $_ := set $secrets "client-ca" (print $release.prefix "-client-ca") -}}
{{- end -}}
{{- if eq $workload.role "gateway" }}{{ $_ := set $secrets "token" (print $release.prefix "-token") }}{{ end }}    volumeMounts:
      - {name: tmp, mountPath: /tmp}
      {{- range $name, $_ := $secrets }}
      - {name: {{ $name }}, mountPath: /etc/postern/{{ $name }}, readOnly: true}
      {{- end }}
      {{- if $workload.payload }}
      - {name: module, mountPath: /var/lib/postern/module, readOnly: true}
      {{- end }}
      {{- range $workload.values.extraVolumeMounts }}
      - {{ toJson . }}
      {{- end }}
volumes:
  - {name: tmp, emptyDir: {}}
  {{- if include "postern.isPacked" (list $release $workload) }}
  - {name: module, emptyDir: {}}
  {{- end }}
  {{- with get $release.payloads ($workload.payload | default "") }}
  - name: {{ .isPacked | ternary "archive" "module" }}
    {{- if eq .kind "Secret" }}
    secret: {{ dict "secretName" .name "items" .items | toJson }}
    {{- else }}
    configMap: {{ pick . "name" "items" | toJson }}
    {{- end }}
  {{- end }}
  {{- range $name, $secret := $secrets }}
  - {name: {{ $name }}, secret: {secretName: {{ $secret }}}}
  {{- end }}
  {{- range $workload.values.extraVolumes }}
  {{- if has .name (list "archive" "client-ca" "module" "tls" "tmp" "token") }}
  {{- fail (printf "the extraVolumes of %s have one named %s, as one of Postern's own is; give it another name" $workload.component .name) }}
  {{- end }}
  - {{ toJson . }}
  {{- end }}
{{- end }}
