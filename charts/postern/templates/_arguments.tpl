{{/* Each takes (root, release, workload), and gives a YAML list of the container's arguments. */}}

{{- define "postern.arguments.gateway" -}}
{{- $release := index . 1 -}}
- gateway
- --policies=/var/lib/postern/module
- --tls-cert=/etc/postern/tls/tls.crt
- --tls-key=/etc/postern/tls/tls.key
- --api-path-file=/etc/postern/token/accepted
{{- with (first .).Values.gateway }}
{{- if .clientCa }}
- --client-ca=/etc/postern/client-ca/ca.crt
{{- range .clientNames }}
- {{ print "--client-name=" . | toJson }}
{{- end }}
{{- else if .clientNames }}
{{- fail "gateway.clientNames needs gateway.clientCa, the CA of the API server's client certificate" }}
{{- end }}
{{- end }}
{{- include "postern.ignoredNamespaces" . }}
{{- include "postern.modes" . }}
{{- range $release.backends }}
- {{ printf "--evaluator=%s=%s" .name .admission | toJson }}
{{- end }}
{{- end }}

{{- define "postern.arguments.evaluator" -}}
- evaluator
- --policies=/var/lib/postern/module
{{- end }}

{{- define "postern.arguments.pepr" -}}
- evaluator
- --policies=/var/lib/postern/module
- --pepr-watches={{ (last .).watches | default false }}
- --pepr-admission={{ not (last .).watches }}
{{- end }}

{{- define "postern.arguments.watcher" -}}
{{- $values := (first .).Values }}{{ $release := index . 1 -}}
- watcher
- --policies=/var/lib/postern/module
- --namespace={{ $release.namespace }}
{{- include "postern.ignoredNamespaces" . }}
{{- include "postern.modes" . }}
- --advertise-address=$(POD_IP)
- --scan-interval={{ $values.scan.enabled | ternary $values.scan.interval "0s" }}
{{- range $values.scan.reports }}
- --scan-reports={{ . }}
{{- end }}
{{- range $release.backends }}
- {{ printf "--evaluator=%s=%s" .name .watch | toJson }}
{{- if and .admission (ne .admission .watch) }}
- {{ printf "--admission-evaluator=%s=%s" .name .admission | toJson }}
{{- end }}
{{- end }}
- --certificates={{ $values.certificates.certManager.enabled | ternary "external" "issue" }}
- --secret-prefix={{ $release.prefix }}
- --ca-lifetime={{ $values.certificates.caLifetime }}
- --certificate-lifetime={{ $values.certificates.lifetime }}
- --secret-lag={{ $values.certificates.secretLag }}
{{- range $name, $hosts := $release.certificates }}
- {{ printf "--certificate=%s=%s" $name (join "," $hosts) | toJson }}
{{- end }}
- --owner={{ $release.owner }}
- --keep-revisions
{{- with $release.definitions.foreign }}
- --upgrade-crds={{ join "," . }}
{{- end }}
- --webhook-name={{ $release.webhook }}
{{- with $release.gateway }}
- --webhook-service={{ . }}:8443
{{- end }}
{{- end }}

{{- define "postern.arguments.stackset" -}}
{{- $root := first . }}{{ $stackset := $root.Values.stackset -}}
{{- if and (not $stackset.clusterDomains) ($root.Capabilities.APIVersions.Has "zalando.org/v1/StackSet") -}}
{{- $isRunning := lookup "apps/v1" "Deployment" $root.Release.Namespace (last .).name -}}
{{- if and (not $isRunning) (lookup "zalando.org/v1" "StackSet" $stackset.namespace "").items -}}
{{- fail "set stackset.clusterDomains to the former controller's --cluster-domain, or the cluster's Stacks lose their own Ingresses" -}}
{{- end -}}
{{- end -}}
- stackset
- run
{{- range $stackset.clusterDomains | default (list "cluster.local") }}
- {{ print "--cluster-domain=" . | toJson }}
{{- end }}
{{- with $stackset.controllerId }}
- {{ print "--controller-id=" . | toJson }}
{{- end }}
{{- with $stackset.namespace }}
- {{ print "--namespace=" . | toJson }}
{{- end }}
{{- range $feature, $isOn := $stackset.support }}
{{- if $isOn }}
- --enable-{{ $feature }}-support
{{- end }}
{{- end }}
{{- end }}

{{/* For the gateway's verdicts and the watcher's scans. A backend that the build has not seen may have any rule. */}}
{{- define "postern.modes" -}}
{{- $module := (index . 1).module }}{{ $known := list }}{{ $described := list "evaluator" -}}
{{- range $module.rules }}{{ $known = concat $known (list . (splitList "/" . | first)) }}{{ end -}}
{{- range $module.backends }}{{ if not .address }}{{ $described = append $described .name }}{{ end }}{{ end -}}
{{- $knowsAll := true -}}
{{- range (index . 1).backends }}{{ if not (has .name $described) }}{{ $knowsAll = false }}{{ end }}{{ end -}}
{{- range $name, $mode := (first .).Values.modes }}
{{- if $mode }}
{{- if and $knowsAll (not (has $name $known)) }}
{{- fail (printf "modes.%s names no validation, mutation or generation of the module; give one of %v, or a capability" $name $module.rules) }}
{{- end }}
- {{ printf "--mode=%s=%s" $name $mode | replace "$" "$$" | toJson }}
{{- end }}
{{- end }}
{{- end }}

{{/* The gateway and the watcher must leave out the same ones. */}}
{{- define "postern.ignoredNamespaces" -}}
{{- range prepend (first .).Values.ignoredNamespaces (index . 1).namespace }}
- {{ print "--ignore-namespace=" . | toJson }}
{{- end }}
{{- end }}
