{{- if include "hotconf.hasAgent" . }}
apiVersion: v1
kind: ConfigMap
{{ include "hotconf.metadata" (list . "-agent") }}
data:
  {{- include "hotconf.agentFile" . | set (deepCopy .Values.files) "agent.yaml" | toYaml | nindent 2 }}
{{- if .Values.configMap.create }}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "hotconf.configMapName" . | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "hotconf.labels" . | nindent 4 }}
data: {{- toYaml .Values.configMap.entries | nindent 2 }}
{{- end }}
{{- end }}
