{{- if include "hotconf.hasAgent" . }}
apiVersion: v1
kind: ServiceAccount
{{ include "hotconf.metadata" (list . "") }}
{{- include "hotconf.grants" (list . "" (include "hotconf.rules" . | fromYaml)) }}
{{- end }}
