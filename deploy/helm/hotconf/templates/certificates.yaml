{{- if include "hotconf.hasAgent" . }}
{{- $name := include "hotconf.name" . }}
{{- if .Values.tls.certManager }}
# A CA of the release's own, because the extender lets in every client that its CA has signed.
apiVersion: cert-manager.io/v1
kind: Issuer
{{ include "hotconf.metadata" (list . "-self-signed") }}
spec:
  selfSigned: {}
---
apiVersion: cert-manager.io/v1
kind: Certificate
{{ include "hotconf.metadata" (list . "-ca") }}
spec:
  isCA: true
  commonName: {{ $name }}-ca
  secretName: {{ $name }}-ca
  duration: 87600h
  privateKey: {rotationPolicy: Never}  # So that a renewed CA still vouches for what it signed.
  issuerRef: {name: {{ $name }}-self-signed}
---
apiVersion: cert-manager.io/v1
kind: Issuer
{{ include "hotconf.metadata" (list . "-ca") }}
spec:
  ca: {secretName: {{ $name }}-ca}
---
apiVersion: cert-manager.io/v1
kind: Certificate
{{ include "hotconf.metadata" (list . "-tls") }}
spec:
  secretName: {{ $name }}-tls
  dnsNames: {{ include "hotconf.dnsNames" . }}
  ipAddresses: {{ include "hotconf.ipAddresses" . }}
  usages: [digital signature, key encipherment, server auth]
  issuerRef: {name: {{ $name }}-ca}
{{- if .Values.extender.enabled }}
---
apiVersion: cert-manager.io/v1
kind: Certificate
{{ include "hotconf.metadata" (list . "-scheduler-client") }}
spec:
  secretName: {{ $name }}-scheduler-client
  commonName: kube-scheduler
  duration: 43800h  # Long, because it is copied to the scheduler by hand.
  usages: [digital signature, key encipherment, client auth]
  issuerRef: {name: {{ $name }}-ca}
{{- end }}
{{- else }}
{{- $made := include "hotconf.certificates" . | fromYaml }}
{{- $secrets := dict "-ca" $made.ca "-tls" $made.server }}
{{- if .Values.extender.enabled }}
{{- $_ := set $secrets "-scheduler-client" $made.client }}
{{- end }}
{{- range $suffix, $data := $secrets }}
---
apiVersion: v1
kind: Secret
{{ include "hotconf.metadata" (list $ $suffix) }}
type: kubernetes.io/tls
data: {{- toYaml $data | nindent 2 }}
{{- end }}
{{- end }}
{{- end }}
