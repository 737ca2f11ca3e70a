{{/*
All that the templates need to know, as JSON: the names, the module and its workloads.

What `postern build` derived is in files/module.json. As values, `--reuse-values` would keep the old.
*/}}
{{- define "postern.release" -}}
{{- $module := .Files.Get "files/module.json" | fromJson -}}
{{- $name := $module.name | default (include "postern.name" .Release.Name) -}}
{{- $stem := $module.customName | default (eq $name "postern" | ternary $name (print "postern-" $name)) -}}
{{- $prefix := include "postern.shorten" (list (include "postern.name" $stem) 44) -}}
{{- $namespace := .Release.Namespace -}}
{{- $own := dict
  "app.kubernetes.io/name" "postern"
  "app.kubernetes.io/part-of" "postern"
  "app.kubernetes.io/instance" .Release.Name
  "app.kubernetes.io/managed-by" .Release.Service
  "postern.dev/module" $name -}}
{{- with $module.versionLabel }}{{ $_ := set $own "app.kubernetes.io/version" . }}{{ end -}}
{{- $release := dict
  "module" (merge (dict "name" $name "isBuilt" (hasKey $module "name")) $module)
  "instance" .Release.Name
  "namespace" $namespace
  "prefix" $prefix
  "clusterPrefix" (eq $prefix $namespace | ternary $prefix (print $prefix "-" $namespace))
  "ownLabels" $own
  "labels" (mergeOverwrite (dict) ($module.labels | default dict) (include "postern.texts" .Values.labels | fromJson))
  "isEnabled" (ne (toString .Values.enabled) "false")
  "isSubchart" (contains "/charts/" .Template.BasePath)
  "payloads" dict
  "definitions" (dict "rendered" list "foreign" list)
  "workloads" list
  "backends" list
  "certificates" dict -}}
{{- $_ := set $release "webhook" (include "postern.name" $release.clusterPrefix) -}}
{{- $_ := set $release "owner" (include "postern.name" (print $release.clusterPrefix "-watcher")) -}}
{{- if $release.isEnabled -}}
{{- include "postern.beAlone" . -}}
{{- include "postern.addPayloads" (list . $release) -}}
{{- include "postern.addDefinitions" (list . $release) -}}
{{- include "postern.addBackends" (list . $release) -}}
{{- include "postern.addServices" (list . $release) -}}
{{- end -}}
{{- toJson $release -}}
{{- end }}

{{/*
The root. Two modules in a release would have the same selectors, so each would get the other's
reviews. `.Release` is the one map that all of a release's charts share.
*/}}
{{- define "postern.beAlone" -}}
{{- $first := get .Release "posternChart" | default .Template.BasePath -}}
{{- if ne $first .Template.BasePath -}}
{{- fail (printf "a release holds one module, but %s and %s are both enabled; give each a release of its own" (dir $first) (dir .Template.BasePath)) -}}
{{- end -}}
{{- $_ := set .Release "posternChart" $first -}}
{{- end }}

{{/* (root, release, workload, its values): completes a workload, and adds it and its certificate. */}}
{{- define "postern.add" -}}
{{- $root := first . }}{{ $release := index . 1 }}{{ $workload := index . 2 -}}
{{- range $release.workloads -}}
{{- if eq .component $workload.component -}}
{{- fail (printf "the name %s is taken by another workload; rename that backend" .component) -}}
{{- end -}}
{{- end -}}
{{- $values := mergeOverwrite (deepCopy $root.Values.defaults) (deepCopy (last . | default dict)) -}}
{{- include "postern.keepOneHandler" (list $values (last . | default dict)) -}}
{{- $name := include "postern.name" (print $release.prefix "-" $workload.component) -}}
{{- $host := printf "%s.%s.svc" $name $release.namespace -}}
{{- $_ := merge $workload (dict "name" $name "host" $host "image" $root.Values.image "account" $name "adminPort" 9090) -}}
{{- if and $workload.port (ne $workload.role "gateway") -}}
{{- $second := include "postern.name" (print $name "-clusterip") -}}
{{- $_ := set $workload "clusterIpName" $second -}}
{{- $_ := set $workload "clusterIp" (printf "%s.%s.svc" $second $release.namespace) -}}
{{- end -}}
{{- $_ := set $workload "values" $values -}}
{{- $_ := set $release "workloads" (append $release.workloads $workload) -}}
{{- with $workload.identity -}}
{{- $_ := set $release.certificates . (append (get $release.certificates . | default list) $host) -}}
{{- end -}}
{{- end }}

{{/* (root, release): the gateway, the watcher and the StackSet controller. */}}
{{- define "postern.addServices" -}}
{{- $root := first . }}{{ $release := last . -}}
{{- $watcher := dict "component" "watcher" "role" "watcher" "identity" "watcher" "port" 9444 "payload" "policies" "token" true -}}
{{- include "postern.add" (list $root $release $watcher $root.Values.watcher) -}}
{{- $_ := set $release.certificates "watcher" (append $release.certificates.watcher $watcher.clusterIp) -}}
{{- $_ := set $release "watcherUrl" (printf "https://%s:9444,https://%s:9444" $watcher.clusterIp $watcher.host) -}}
{{- if $release.module.gateway -}}
{{- $gateway := dict "component" "gateway" "role" "gateway" "identity" "gateway" "payload" "policies" -}}
{{- $_ := merge $gateway (pick $root.Values.gateway "port" "adminPort" "hostNetwork") (dict "port" 8443 "adminPort" 9090) -}}
{{- if eq (int $gateway.port) (int $gateway.adminPort) -}}
{{- fail "gateway.port and gateway.adminPort are the same; change one" -}}
{{- else if and $gateway.hostNetwork (has 10250 (list (int $gateway.port) (int $gateway.adminPort))) -}}
{{- fail "with gateway.hostNetwork, the port 10250 is the kubelet's; give another" -}}
{{- end -}}
{{- include "postern.add" (list $root $release $gateway $root.Values.gateway) -}}
{{- $_ := set $release "gateway" $gateway.name -}}
{{- end -}}
{{- if $root.Values.stackset.enabled -}}
{{- include "postern.add" (list $root $release (dict "component" "stackset" "role" "stackset" "token" true) $root.Values.stackset) -}}
{{- end -}}
{{- end }}
