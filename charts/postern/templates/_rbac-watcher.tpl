{{/* (root, release, workload) */}}
{{- define "postern.rbac.watcher" -}}
{{- $root := first . }}{{ $release := index . 1 }}{{ $derived := $release.module.rbac -}}
{{- $rules := concat (include "postern.rules.cluster" $release | fromYamlArray) ($derived.always | default list) -}}
{{- if and $root.Values.scan.enabled $derived.scan -}}
{{- $rules = concat $rules $derived.scan (include "postern.rules.reports" . | fromYamlArray) -}}
{{- end -}}
{{- $claims := include "postern.claims" $release | fromJson -}}
{{- range $_, $rule := $claims }}{{ $rules = append $rules $rule }}{{ end -}}
{{- $grant := dict "release" $release "workload" (last .) -}}
{{- $cluster := dict "name" $release.owner "rules" (concat $rules ($root.Values.watcher.rbac | default list) | uniq) -}}
{{- $records := dict -}}
{{- with $claims }}{{ $_ := set $records "postern.dev/claim-rules" (toJson .) }}{{ end -}}
{{- with $release.definitions.rendered }}{{ $_ := set $records "postern.dev/definitions" (toJson .) }}{{ end -}}
{{- with $records }}{{ $_ := set $cluster "annotations" . }}{{ end -}}
{{- include "postern.grant" (merge $cluster $grant) -}}
{{- $own := include "postern.rules.namespace" . | fromYamlArray -}}
{{- include "postern.grant" (merge (dict "name" (last .).name "namespace" $release.namespace "rules" $own) $grant) -}}
{{- end }}

{{/*
The rules for kinds that get finalizers or are generated, by GROUP/KIND/PURPOSE. An upgrade that
drops such a binding keeps its rule while the watcher's record says that there is more to clean up.
Rules come from the installed role alone, so what the watcher writes can never add to its rights.
*/}}
{{- define "postern.claims" -}}
{{- $claims := deepCopy (.module.rbac.claims | default dict) -}}
{{- $role := lookup "rbac.authorization.k8s.io/v1" "ClusterRole" "" .owner -}}
{{- $former := dig "metadata" "annotations" "postern.dev/claim-rules" "{}" $role | fromJson -}}
{{- if $former -}}
{{- $record := lookup "v1" "ConfigMap" .namespace (printf "postern-%s-claims" .module.name) -}}
{{- range dig "data" "claims" "[]" $record | fromJsonArray -}}
{{- if kindIs "map" . -}}
{{- $key := printf "%s/%s/%s" .group .kind (empty .finalizer | ternary "generate" "finalize") -}}
{{- if and (hasKey $former $key) (not (hasKey $claims $key)) }}{{ $_ := set $claims $key (get $former $key) }}{{ end -}}
{{- end -}}
{{- end -}}
{{- end -}}
{{- toJson $claims -}}
{{- end }}

{{- define "postern.rules.cluster" -}}
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
  verbs: [get, list, watch]
- apiGroups: [admissionregistration.k8s.io]
  resources: [mutatingwebhookconfigurations, validatingwebhookconfigurations]
  resourceNames: [{{ .webhook }}]
  verbs: [create, patch, update, delete]
- apiGroups: [rbac.authorization.k8s.io]
  resources: [clusterroles]
  resourceNames: [{{ .owner }}]
  verbs: [get]
{{- with .definitions.foreign }}
- apiGroups: [apiextensions.k8s.io]
  resources: [customresourcedefinitions]
  resourceNames: {{ toJson . }}
  verbs: [create, patch]
{{- end }}
{{- end }}

{{- define "postern.rules.reports" -}}
- apiGroups: [wgpolicyk8s.io]
  resources: [clusterpolicyreports, policyreports]
  verbs: [list, create, patch, delete]
- apiGroups: [openreports.io]
  resources: [clusterreports, reports]
  verbs: [list, create, patch, delete]
{{- end }}

{{/* (root, release, workload). A POST has no name to limit `create` by; a server-side apply has. */}}
{{- define "postern.rules.namespace" -}}
{{- $release := index . 1 }}{{ $prefix := $release.prefix -}}
{{- $written := list (print $prefix "-token") }}{{ $read := list -}}
{{- range keys $release.certificates | concat (list "admin") | sortAlpha }}{{ $read = append $read (print $prefix "-tls-" .) }}{{ end -}}
{{- $isExternal := (first .).Values.certificates.certManager.enabled -}}
{{- if not $isExternal }}{{ $written = concat $written $read (list (print $prefix "-ca")) }}{{ end -}}
- apiGroups: [postern.dev]
  resources: [storeentries]
  verbs: [get, list, watch, create, update, delete]
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create]}
- apiGroups: [coordination.k8s.io]
  resources: [leases]
  resourceNames: [postern-{{ $release.module.name }}]
  verbs: [get, update]
- {apiGroups: [""], resources: [configmaps], verbs: [create]}
- apiGroups: [""]
  resources: [configmaps]
  resourceNames: [postern-{{ $release.module.name }}-claims]
  verbs: [get, update]
{{- /* To give the module's objects their owners. Those of earlier revisions have names that no chart knows. */}}
{{- /* Under OwnerReferencesPermissionEnforcement, as on OpenShift, only who may delete an object may set its owners. */}}
- {apiGroups: [apps], resources: [replicasets], verbs: [list, watch]}
- {apiGroups: [apps], resources: [deployments], verbs: [list]}
- {apiGroups: [""], resources: [configmaps], verbs: [get, patch, delete]}
{{- $modules := include "postern.mountedSecrets" $release | fromJsonArray }}
{{- range $release.payloads }}{{ if eq .kind "Secret" }}{{ $modules = append $modules .name }}{{ end }}{{ end }}
{{- with $modules }}
- {apiGroups: [""], resources: [secrets], resourceNames: {{ uniq . | sortAlpha | toJson }}, verbs: [get, patch, delete]}
{{- end }}
- {apiGroups: [""], resources: [events], verbs: [create, patch]}
- apiGroups: [""]
  resources: [secrets]
  resourceNames: {{ toJson $written }}
  verbs: [get, list, watch, create, patch, update, delete]
{{- if $isExternal }}
- apiGroups: [""]
  resources: [secrets]
  resourceNames: [{{ $prefix }}-tls-gateway, {{ $prefix }}-tls-watcher]
  verbs: [get, list, watch]
{{- end }}
{{- with $release.gateway }}
- {apiGroups: [""], resources: [services], resourceNames: [{{ . }}], verbs: [get]}
- {apiGroups: [""], resources: [pods], verbs: [list]}
{{- /* To take a gateway on a lost node out of the Service. */}}
- {apiGroups: [""], resources: [pods/proxy], verbs: [get]}
- {apiGroups: [""], resources: [pods/status], verbs: [patch]}
{{- end }}
{{- end }}
