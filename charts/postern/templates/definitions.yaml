{{- /*
Releases share the definitions, but Helm lets only one own an object. So:
- one that is missing, or this release's, is rendered as any object is, and kept on uninstall;
- an outdated one of another release is upgraded by a hook, which a server-side apply never deletes;
- one from a later Postern is left as it is, and so is one that another tool or Helm 3 has written,
  since a hook cannot take over its fields.

Those of the reports are Kyverno's too. They are made once, if missing, and marked as its release's,
since Helm refuses to install over an object that is not.
*/}}
{{- $release := include "postern.release" . | fromJson }}
{{- $crds := .Values.crds }}
{{- $version := (.Subcharts.payload.Chart).Version }}
{{- $groups := list }}
{{- if $crds.enabled }}{{ $groups = append $groups "postern.dev" }}{{ end }}
{{- $reports := .Values.scan.reports | default (list "wgpolicyk8s.io") }}
{{- if and (dig "reports" $crds.enabled $crds) .Values.scan.enabled $release.module.rbac.scan }}{{ $groups = concat $groups $reports }}{{ end }}
{{- if and $crds.enabled .Values.stackset.enabled }}{{ $groups = append $groups "zalando.org" }}{{ end }}
{{- /* Helm 4 goes on with client-side apply in a release that Helm 3 made, and a hook can then only create. */}}
{{- $appliesOnServer := not (hasPrefix "v3" .Capabilities.HelmVersion.Version) }}
{{- range dig "metadata" "managedFields" list (lookup "rbac.authorization.k8s.io/v1" "ClusterRole" "" $release.owner) }}
{{- if and (hasPrefix "helm" .manager) (ne .operation "Apply") }}{{ $appliesOnServer = false }}{{ end }}
{{- end }}
{{- range $group := $release.isEnabled | ternary $groups list }}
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
{{- if and (or (ne .manager "helm") (ne .operation "Apply")) (hasKey (.fieldsV1 | default dict) "f:spec") }}{{ $isShared = true }}{{ end }}
{{- end }}
{{- $labels := dict "app.kubernetes.io/part-of" "postern" }}
{{- $annotations := dict }}
{{- if $isLater }}
{{- else if and (has $group $reports) (not (and $isMine $isPosterns)) }}
{{- if not (or $live ($.Capabilities.APIVersions.Has (printf "%s/%s/%s" $group (first $definition.spec.versions).name $definition.spec.names.kind))) }}
{{- $heir := $crds.reportsRelease | default dict }}
{{- $labels = dict "app.kubernetes.io/managed-by" "Helm" }}
{{- $annotations = include "postern.kept" . | fromYaml }}
{{- $_ := set $annotations "meta.helm.sh/release-name" ($heir.name | default "kyverno") }}
{{- $_ := set $annotations "meta.helm.sh/release-namespace" ($heir.namespace | default "kyverno") }}
{{- /* Helm would stamp any other object as this release's. Argo CD would delete a hook. */}}
{{- if include "postern.seesCluster" $ }}{{ $_ := set $annotations "helm.sh/hook" "pre-install,pre-upgrade" }}{{ end }}
{{- end }}
{{- else if or (not $live) $isMine }}
{{- $annotations = $own }}
{{- else if and $isPosterns $isOutdated (not $isShared) $appliesOnServer }}
{{- $annotations = merge (dict "helm.sh/hook" "pre-install,pre-upgrade") $own (pick $has "meta.helm.sh/release-name" "meta.helm.sh/release-namespace") }}
{{- $labels = merge $labels (pick (dig "metadata" "labels" dict $live) "app.kubernetes.io/managed-by") }}
{{- end }}
{{- if $annotations }}
---
{{ mergeOverwrite $definition (dict "metadata" (dict "annotations" $annotations "labels" $labels)) | toYaml }}
{{- end }}
{{- end }}
{{- end }}
