{{- $admission := .Values.admission }}
{{- if and $admission.enabled $admission.tolerations }}
{{ include "hotconf.registration" (list . "Mutating") }}
webhooks:
  - {{ include "hotconf.tolerationWebhook" (list . "mutate") | indent 4 | trim }}
    reinvocationPolicy: IfNeeded  # A later webhook may add a container that asks for memory.
{{- end }}
{{- if and $admission.enabled (or $admission.tolerations $admission.guard) }}
---
{{ include "hotconf.registration" (list . "Validating") }}
webhooks:
  {{- if $admission.tolerations }}
  - {{ include "hotconf.tolerationWebhook" (list . "validate") | indent 4 | trim }}
  {{- end }}
  {{- if $admission.guard }}
  {{- $namespaces := list }}
  {{- range (include "hotconf.watched" . | fromYaml).items }}
  {{- if eq .resource "configmaps" }}
  {{- $namespaces = append $namespaces .namespace | uniq }}
  {{- end }}
  {{- end }}
  - name: configmaps.hotconf.internal
    {{- include "hotconf.webhook" (list . "/admit/configmaps" "configmaps") | nindent 4 }}
    failurePolicy: Ignore  # The edit that mends a hotconf which cannot start must get through.
    namespaceSelector:
      matchExpressions:
        - key: kubernetes.io/metadata.name
          {{- if has "*" $namespaces }}
          operator: NotIn
          values: [kube-system]
          {{- else }}
          operator: In
          values: {{ toJson $namespaces }}
          {{- end }}
  {{- end }}
{{- end }}
