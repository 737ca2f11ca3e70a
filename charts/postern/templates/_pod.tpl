{{/* (root, release, workload): a Pod's spec. */}}
{{- define "postern.pod" -}}
{{- $root := first . }}{{ $release := index . 1 }}{{ $workload := last . }}{{ $values := $workload.values -}}
{{- $security := include "postern.security" $workload | fromJson -}}
serviceAccountName: {{ $workload.account }}
automountServiceAccountToken: {{ $workload.token | default false }}
enableServiceLinks: false
terminationGracePeriodSeconds: {{ int $values.terminationGracePeriodSeconds }}
{{- with $values.priorityClassName }}
priorityClassName: {{ quote . }}
{{- end }}
{{- with $root.Values.imagePullSecrets }}
imagePullSecrets:
  {{- range . }}
  - {{ kindIs "string" . | ternary (dict "name" .) . | toJson }}
  {{- end }}
{{- end }}
securityContext:
  {{- toYaml $security.pod | nindent 2 }}
{{- include "postern.placement" . }}
{{- if and $workload.payload $release.module.isBuilt }}
initContainers:
  {{- include "postern.preparation" (append . $security.container) | nindent 2 }}
{{- end }}
containers:
  - name: {{ $workload.component | quote }}
    image: {{ $workload.image | quote }}
    imagePullPolicy: {{ $root.Values.imagePullPolicy }}
    {{- if ne $workload.role "code" }}
    args:
      {{- include (print "postern.arguments." $workload.role) . | nindent 6 }}
    {{- else if $values.command }}
    command: {{ toJson $values.command }}
    {{- end }}
    env:
      {{- include "postern.environment" . | trim | nindent 6 }}
    ports:
      {{- with $workload.port }}
      - {name: {{ eq $workload.role "gateway" | ternary "https" "grpc" }}, containerPort: {{ int . }}}
      {{- end }}
      - {name: admin, containerPort: 9090}
    startupProbe:
      httpGet: {path: /healthz, port: admin}
      periodSeconds: 1
      timeoutSeconds: 5
      failureThreshold: 300
    livenessProbe:
      httpGet: {path: /healthz, port: admin}
      periodSeconds: 10
      timeoutSeconds: 5
      failureThreshold: 6
    readinessProbe:
      httpGet: {path: /readyz, port: admin}
      periodSeconds: 2
      timeoutSeconds: 5
      failureThreshold: 3
    resources:
      {{- toYaml $values.resources | nindent 6 }}
    securityContext:
      {{- toYaml $security.container | nindent 6 }}
{{ include "postern.volumes" . }}
{{- end }}

{{/* A workload's `securityContext` over the restricted standard's, parted into the Pod's and a container's. */}}
{{- define "postern.security" -}}
{{- $id := contains "private" .image | ternary 1000 65532 -}}
{{- $all := dict
  "runAsNonRoot" true "runAsUser" $id "runAsGroup" $id "fsGroup" $id
  "seccompProfile" (dict "type" "RuntimeDefault")
  "allowPrivilegeEscalation" false "readOnlyRootFilesystem" true
  "capabilities" (dict "drop" (list "ALL")) -}}
{{- $parts := dict "pod" dict "container" dict -}}
{{- $ofContainer := list "allowPrivilegeEscalation" "capabilities" "privileged" "procMount" "readOnlyRootFilesystem" -}}
{{- range $key, $value := .values.securityContext }}{{ $_ := set $all $key $value }}{{ end -}}
{{- range $key, $value := $all -}}
{{- if not (kindIs "invalid" $value) -}}
{{- $_ := set (has $key $ofContainer | ternary $parts.container $parts.pod) $key $value -}}
{{- end -}}
{{- end -}}
{{- toJson $parts -}}
{{- end }}

{{/* (root, release, workload) */}}
{{- define "postern.placement" -}}
{{- $values := (last .).values -}}
{{- $peers := dict "matchLabels" (include "postern.selector" (list (index . 1) (last .).component) | fromYaml) -}}
{{- $term := dict "topologyKey" "kubernetes.io/hostname" "labelSelector" $peers -}}
{{- $placement := dict -}}
{{- with $values.tolerations }}{{ $_ := set $placement "tolerations" . }}{{ end -}}
{{- with $values.nodeSelector }}{{ $_ := set $placement "nodeSelector" (include "postern.texts" . | fromJson) }}{{ end -}}
{{- $antiAffinity := get (dict
  "true" (dict "requiredDuringSchedulingIgnoredDuringExecution" (list $term))
  "preferred" (dict "preferredDuringSchedulingIgnoredDuringExecution" (list (dict "weight" 100 "podAffinityTerm" $term))))
  (toString $values.antiAffinity) -}}
{{- with $antiAffinity }}{{ $_ := set $placement "affinity" (dict "podAntiAffinity" .) }}{{ end -}}
{{- if $values.zoneSpread -}}
{{- $_ := set $placement "topologySpreadConstraints" (list (dict
  "topologyKey" "topology.kubernetes.io/zone" "maxSkew" 1 "whenUnsatisfiable" "ScheduleAnyway" "labelSelector" $peers)) -}}
{{- end -}}
{{- with $placement }}
{{ toYaml . }}
{{- end }}
{{- end }}
