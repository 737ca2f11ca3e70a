{{/* (root, release, payload): the files of one of the module's objects, by path, as base64. */}}
{{- define "postern.payloadFiles" -}}
{{- $root := first . }}{{ $module := (index . 1).module }}{{ $files := dict -}}
{{- if $module.isBuilt -}}
{{- $folder := printf "module/%s/" (last .) -}}
{{- range $path, $content := $root.Subcharts.payload.Files.Glob (print $folder "**") -}}
{{- $_ := set $files (trimPrefix $folder $path) (toString $content | b64enc) -}}
{{- end -}}
{{- if not $files }}{{ fail "the chart has lost its module; run `postern build` again" }}{{ end -}}
{{- else -}}
{{- $starter := dict "apiVersion" "postern.dev/v1" "kind" "Module" "metadata" (dict "name" $module.name) "spec" (dict "onError" "ignore") -}}
{{- $files = dict "module.json" (toJson $starter | b64enc) "starter.yaml" ($root.Files.Get "files/starter.yaml" | b64enc) -}}
{{- end -}}
{{- toJson $files -}}
{{- end }}

{{/*
(root, release): the objects that carry the module. Each is named by its content, so a Pod's
template says which rules it runs, whenever the Pod starts.
*/}}
{{- define "postern.addPayloads" -}}
{{- $release := last . }}{{ $module := $release.module }}{{ $payloads := dict -}}
{{- range $payload, $_ := $module.image | empty | ternary ($module.digests | default (dict "policies" "")) dict -}}
{{- $files := include "postern.payloadFiles" (append $ $payload) -}}
{{- $items := list -}}
{{- range $path, $_ := fromJson $files }}{{ $items = append $items (dict "key" (replace "/" "." $path) "path" $path) }}{{ end -}}
{{- $_ := set $payloads $payload (dict
  "name" (include "postern.name" (printf "%s-%s-%s" $release.prefix $payload (sha256sum $files | trunc 12)))
  "kind" (and $module.holdsSecrets (eq $payload "policies") | empty | ternary "ConfigMap" "Secret")
  "isPacked" (eq (first $items).path "module.tar.gz")
  "items" $items) -}}
{{- end -}}
{{- $_ := set $release "payloads" $payloads -}}
{{- end }}

{{/* A release: the Secrets from which its ReplicaSets in the cluster take a module, as a JSON list. */}}
{{- define "postern.mountedSecrets" -}}
{{- $names := list -}}
{{- range (lookup "apps/v1" "ReplicaSet" .namespace "").items -}}
{{- if eq (dig "metadata" "labels" "postern.dev/module" "" .) $.module.name -}}
{{- range .spec.template.spec.volumes -}}
{{- if and .secret (has .name (list "archive" "module")) }}{{ $names = append $names .secret.secretName }}{{ end -}}
{{- end -}}
{{- end -}}
{{- end -}}
{{- uniq $names | sortAlpha | toJson -}}
{{- end }}

{{/* The root: not empty if Helm can see the cluster, as `helm template` and Argo CD cannot. */}}
{{- define "postern.seesCluster" -}}
{{- if lookup "rbac.authorization.k8s.io/v1" "ClusterRole" "" "cluster-admin" }}true{{ end -}}
{{- end }}

{{/* Annotations by which no tool removes an object that a later revision no longer renders. */}}
{{- define "postern.kept" -}}
helm.sh/resource-policy: keep
argocd.argoproj.io/compare-options: IgnoreExtraneous
argocd.argoproj.io/sync-options: Prune=false,ServerSideApply=true
kustomize.toolkit.fluxcd.io/prune: disabled
{{- end }}

{{/*
(root, release): who installs each of the module's definitions. Helm refuses an object that is not its
release's, and a field that another tool has written. It leaves such a definition to the watcher.

Helm deletes what leaves its manifest, unless the live object has the annotation that keeps it, which
`kubectl replace` removes. So the watcher's role records which definitions are in the manifest.
*/}}
{{- define "postern.addDefinitions" -}}
{{- $root := first . }}{{ $release := last . }}{{ $definitions := $release.definitions -}}
{{- $wanted := dig "module" true $root.Values.crds | ternary $release.module.definitions list | default list -}}
{{- $role := lookup "rbac.authorization.k8s.io/v1" "ClusterRole" "" $release.owner -}}
{{- $unprotected := list -}}
{{- range dig "metadata" "annotations" "postern.dev/definitions" "[]" $role | fromJsonArray -}}
{{- $live := lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" . -}}
{{- if and $live (ne (dig "metadata" "annotations" "helm.sh/resource-policy" "" $live) "keep") -}}
{{- if not (has . $wanted) -}}
{{- fail (printf "Helm would delete the definition %s with all its objects. First run: kubectl annotate crd %s helm.sh/resource-policy=keep --overwrite" . .) -}}
{{- end -}}
{{- $unprotected = append $unprotected . -}}
{{- end -}}
{{- end -}}
{{- range $wanted -}}
{{- $live := lookup "apiextensions.k8s.io/v1" "CustomResourceDefinition" "" . -}}
{{- $has := dig "metadata" "annotations" dict $live -}}
{{- $isMine := and (eq (get $has "meta.helm.sh/release-name") $root.Release.Name) (eq (get $has "meta.helm.sh/release-namespace") $release.namespace) -}}
{{- range dig "metadata" "managedFields" list $live -}}
{{- if and (not (hasPrefix "helm" .manager)) (hasKey (dig "fieldsV1" "f:spec" dict .) "f:versions") }}{{ $isMine = false }}{{ end -}}
{{- end -}}
{{- $who := or (empty $live) $isMine (has . $unprotected) | ternary "rendered" "foreign" -}}
{{- $_ := set $definitions $who (append (get $definitions $who) .) -}}
{{- end -}}
{{- end }}
