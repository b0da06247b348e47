{{- if include "hotconf.hasAgent" . }}
apiVersion: v1
kind: Service
{{ include "hotconf.metadata" (list . "") }}
spec:
  {{- with .Values.service.clusterIP }}
  clusterIP: {{ quote . }}
  {{- end }}
  selector: {{- include "hotconf.selector" . | nindent 4 }}
  ports:
    {{- range $name, $port := include "hotconf.ports" . | fromYaml }}
    - {name: {{ $name }}, port: {{ $port }}, targetPort: {{ $name }}}
    {{- end }}
{{- end }}
