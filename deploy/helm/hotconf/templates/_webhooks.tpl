{{/* The head of a registration. Takes (list $ KIND). */}}
{{- define "hotconf.registration" -}}
{{- $root := first . -}}
apiVersion: admissionregistration.k8s.io/v1
kind: {{ last . }}WebhookConfiguration
metadata:
  name: {{ include "hotconf.clusterName" $root | quote }}
  labels: {{- include "hotconf.labels" $root | nindent 4 }}
  {{- if $root.Values.tls.certManager }}
  annotations:
    cert-manager.io/inject-ca-from: {{ $root.Release.Namespace }}/{{ include "hotconf.name" $root }}-tls
  {{- end }}
{{- end }}

{{/* What all webhooks share. Takes (list $ PATH RESOURCE). The rule has no wildcard. */}}
{{- define "hotconf.webhook" -}}
{{- $root := first . -}}
clientConfig:
  service:
    namespace: {{ $root.Release.Namespace | quote }}
    name: {{ include "hotconf.name" $root | quote }}
    port: {{ (include "hotconf.ports" $root | fromYaml).admission }}
    path: {{ index . 1 }}
  {{- if not $root.Values.tls.certManager }}
  caBundle: {{ get (include "hotconf.certificates" $root | fromYaml).ca "tls.crt" }}
  {{- end }}
rules:
  - apiGroups: [""]
    apiVersions: [v1]
    resources: [{{ last . }}]
    operations: [CREATE, UPDATE]
    scope: Namespaced
timeoutSeconds: {{ $root.Values.admission.timeoutSeconds }}
sideEffects: None
admissionReviewVersions: [v1]
{{- end }}

{{/*
Takes (list $ VERB). It fails closed, since an outage must not switch the whitelist off. So the
control plane's pods and hotconf's own are always exempt: they must start without hotconf.
*/}}
{{- define "hotconf.tolerationWebhook" -}}
{{- $root := first . -}}
name: {{ last . }}.tolerations.hotconf.internal
{{ include "hotconf.webhook" (list $root (print "/admit/tolerations/" (last .)) "pods") }}
failurePolicy: Fail
namespaceSelector:
  matchExpressions:
    - key: kubernetes.io/metadata.name
      operator: NotIn
      values: {{ concat (list "kube-system" $root.Release.Namespace) $root.Values.admission.exemptNamespaces | uniq | toJson }}
{{- end }}
