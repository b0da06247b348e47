{{/* The agent file. The chart's own keys win over `settings`, since rights and ports follow them. */}}
{{- define "hotconf.agentFile" -}}
{{- $ports := include "hotconf.ports" . | fromYaml }}
{{- $tls := dict "certFile" "/etc/hotconf-tls/tls.crt" "keyFile" "/etc/hotconf-tls/tls.key" }}
{{- $own := dict "configMap" (dict "name" (include "hotconf.configMapName" .)) }}
{{- $agent := deepCopy .Values.settings }}
{{- range $key := list "sources" "extender" "admission" "debugger" "admin" "metrics" "stateDir" }}
  {{- if hasKey $agent $key }}
    {{- fail (printf "settings.%s is set by the chart; use extraSources, or a role's own settings" $key) }}
  {{- end }}
{{- end }}
{{- $_ := set $agent "version" 1 }}
{{- $_ = set $agent "sources" (prepend .Values.extraSources $own) }}
{{- $_ = set $agent "kubernetes" (set ($agent.kubernetes | default dict) "namespace" .Release.Namespace) }}
{{- $_ = set $agent "stateDir" "/var/lib/hotconf/state" }}
{{- $_ = set $agent "admin" (dict "listen" "unix:/run/hotconf/admin.sock") }}
{{- range $name, $port := $ports }}
  {{- $section := dict }}
  {{- if ne $name "metrics" }}
    {{- $section = set (deepCopy (get $.Values $name).settings) "tls" (deepCopy $tls) }}
  {{- end }}
  {{- $_ = set $agent $name (set $section "listen" (printf ":%v" $port)) }}
{{- end }}

{{- with $section := $agent.extender }}
  {{- $values := $.Values.extender }}
  {{- $_ = set $section.tls "clientCAFile" "/etc/hotconf-tls/ca.crt" }}
  {{- $_ = set $section "nodeCache" $values.nodeCache }}
  {{- $_ = set $section "policyResources" $values.policyResources }}
  {{- $_ = set $section "bind" $values.bind }}
  {{- $_ = set $section "wakePods" (and $values.wakePods ($section.wakePods | default true)) }}
  {{- $labels := set ($section.nodeLabels | default dict) "lease" (print (include "hotconf.name" $) "-node-labels") }}
  {{- $_ = set $section "nodeLabels" (and $values.nodeLabels $labels) }}
{{- end }}
{{- with $section := $agent.admission }}
  {{- $_ = set $section "tolerations" $.Values.admission.tolerations }}
  {{- $_ = set $section "guards" $.Values.admission.guards }}
{{- end }}
{{- with $section := $agent.debugger }}
  {{- $_ = set $section "pods" $.Values.debugger.pods }}
  {{- $_ = set $section "placements" $.Values.debugger.placements }}
{{- end }}
{{- toYaml $agent }}
{{- end }}

{{/*
What the agent reads from the API server, as {items: [{resource, namespace, name, own}]}. `name` is
empty under a selector, and `own` is false for the sources of a guard.
*/}}
{{- define "hotconf.watched" -}}
{{- $agent := include "hotconf.agentFile" . | fromYaml }}
{{- $items := list }}
{{- range $index, $reader := prepend (($agent.admission).guards | default list) $agent }}
  {{- range $source := $reader.sources }}
    {{- range $kind, $resource := dict "configMap" "configmaps" "secret" "secrets" }}
      {{- with get $source $kind }}
        {{- $namespace := .namespace | default $.Release.Namespace }}
        {{- $items = append $items (dict "resource" $resource "namespace" $namespace "name" (.name | default "") "own" (eq $index 0)) }}
      {{- end }}
    {{- end }}
  {{- end }}
{{- end }}
{{- toYaml (dict "items" $items) }}
{{- end }}
