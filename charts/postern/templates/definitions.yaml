{{- /*
Releases share the definitions, but Helm lets only one own an object. So:
- one that is missing, or this release's, is rendered as any object is, and kept on uninstall;
- an outdated one of another release is upgraded by a hook, which Helm 4 applies and never deletes;
- one from a later Postern is left as it is, and so is one that another tool has applied, since a hook
  cannot take over its fields.
*/}}
{{- if .Values.crds.enabled }}
{{- $release := include "postern.release" . | fromJson }}
{{- $version := (.Subcharts.payload.Chart).Version }}
{{- $groups := list "postern.dev" }}
{{- if and .Values.scan.enabled $release.module.rbac.scan }}{{ $groups = append $groups "wgpolicyk8s.io" }}{{ end }}
{{- if .Values.stackset.enabled }}{{ $groups = append $groups "zalando.org" }}{{ end }}
{{- range $group := $groups }}
{{- range $_, $file := $.Subcharts.payload.Files.Glob (printf "definitions/*.%s.json" $group) }}
{{- $definition := toString $file | fromJson }}
{{- $live := lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" $definition.metadata.name }}
{{- $has := dig "metadata" "annotations" dict $live }}
{{- $own := dict "helm.sh/resource-policy" "keep" "postern.dev/version" $version "postern.dev/digest" (toString $file | sha256sum | trunc 16) }}
{{- $isMine := and (eq (get $has "meta.helm.sh/release-name") $.Release.Name) (eq (get $has "meta.helm.sh/release-namespace") $.Release.Namespace) }}
{{- $isLater := gt ((semver (get $has "postern.dev/version" | default "0.0.0")).Compare (semver $version)) 0 }}
{{- $isPosterns := or (hasKey $has "postern.dev/digest") (eq $group "postern.dev") }}
{{- $isOutdated := ne (get $has "postern.dev/digest") (get $own "postern.dev/digest") }}
{{- $isShared := false }}
{{- range dig "metadata" "managedFields" list $live }}
{{- if and (ne .manager "helm") (hasKey (.fieldsV1 | default dict) "f:spec") }}{{ $isShared = true }}{{ end }}
{{- end }}
{{- $labels := dict "app.kubernetes.io/part-of" "postern" }}
{{- $annotations := dict }}
{{- if $isLater }}
{{- else if or (not $live) $isMine }}
{{- $annotations = $own }}
{{- else if and $isPosterns $isOutdated (not $isShared) (not (hasPrefix "v3" $.Capabilities.HelmVersion.Version)) }}
{{- $annotations = merge (dict "helm.sh/hook" "pre-install,pre-upgrade") $own (pick $has "meta.helm.sh/release-name" "meta.helm.sh/release-namespace") }}
{{- $labels = merge $labels (pick (dig "metadata" "labels" dict $live) "app.kubernetes.io/managed-by") }}
{{- end }}
{{- if $annotations }}
---
{{ mergeOverwrite $definition (dict "metadata" (dict "annotations" $annotations "labels" $labels)) | toYaml }}
{{- end }}
{{- end }}
{{- end }}
{{- end }}
