{{/* Short enough that every suffix still fits in 63 characters. */}}
{{- define "hotconf.name" -}}
{{- contains "hotconf" .Release.Name | ternary .Release.Name (print .Release.Name "-hotconf") | trunc 46 | trimSuffix "-" -}}
{{- end }}

{{/* For objects outside the release's namespace, where another release may have the same name. */}}
{{- define "hotconf.clusterName" -}}
{{ include "hotconf.name" . }}.{{ .Release.Namespace }}
{{- end }}

{{- define "hotconf.configMapName" -}}
{{ .Values.configMap.name | default (include "hotconf.name" .) }}
{{- end }}

{{/* Empty for a release that has nothing to do but run the reloader. */}}
{{- define "hotconf.hasAgent" -}}
{{- with .Values }}
{{- if or (not .reloader.enabled) .extender.enabled .admission.enabled .debugger.enabled .extraSources .settings }}true{{ end }}
{{- end }}
{{- end }}

{{- define "hotconf.selector" -}}
app.kubernetes.io/name: hotconf
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "hotconf.labels" -}}
{{ include "hotconf.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end }}

{{/* The metadata of an object in the release's namespace. Takes (list $ SUFFIX). */}}
{{- define "hotconf.metadata" -}}
{{- $root := first . -}}
metadata:
  name: {{ print (include "hotconf.name" $root) (last .) | quote }}
  namespace: {{ $root.Release.Namespace | quote }}
  labels: {{- include "hotconf.labels" $root | nindent 4 }}
{{- end }}

{{/* The port of each listener, by name. */}}
{{- define "hotconf.ports" -}}
metrics: 9533
{{- range $role, $port := dict "extender" 9001 "admission" 8443 "debugger" 9443 }}
{{- if (get $.Values $role).enabled }}
{{ $role }}: {{ $port }}
{{- end }}
{{- end }}
{{- end }}

{{/* The keys of a pod's spec that say where it runs, and how its image is pulled. */}}
{{- define "hotconf.placement" -}}
{{- $rest := pick .Values "priorityClassName" "schedulerName" "nodeSelector" "tolerations" "affinity" }}
{{- range $key, $value := set $rest "imagePullSecrets" .Values.image.pullSecrets }}
{{- with $value }}
{{ $key }}: {{ toJson . }}
{{- end }}
{{- end }}
{{- end }}
