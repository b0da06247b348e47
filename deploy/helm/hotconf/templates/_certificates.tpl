{{- define "hotconf.dnsNames" -}}
{{- $service := printf "%s.%s" (include "hotconf.name" .) .Release.Namespace }}
{{- concat (list (print $service ".svc") $service) .Values.tls.extraNames | toJson }}
{{- end }}

{{- define "hotconf.ipAddresses" -}}
{{- append .Values.tls.extraIPs .Values.service.clusterIP | compact | toJson }}
{{- end }}

{{/*
The chart's own certificates, as the data of three Secrets: {ca, server, client}. What is in the
cluster is kept, and the server's is made again only when its names change. The result is stored in
.Values, so that every template of one rendering gets the same.
*/}}
{{- define "hotconf.certificates" -}}
{{- if not .Values.madeCertificates }}
  {{- $name := include "hotconf.name" . }}
  {{- $days := 3650 }}
  {{- $made := dict }}
  {{- $kept := (lookup "v1" "Secret" .Release.Namespace (print $name "-ca")).data }}
  {{- $ca := "" }}
  {{- if $kept }}
    {{- $ca = buildCustomCert (get $kept "tls.crt") (get $kept "tls.key") }}
  {{- else }}
    {{- $ca = genCA (print $name "-ca") $days }}
  {{- end }}
  {{- $_ := set $made "ca" (dict "tls.crt" (b64enc $ca.Cert) "tls.key" (b64enc $ca.Key)) }}

  {{- $dns := include "hotconf.dnsNames" . | fromJsonArray }}
  {{- $ips := include "hotconf.ipAddresses" . | fromJsonArray }}
  {{- $server := dict "key" "server" "suffix" "-tls" "dns" $dns "ips" $ips }}
  {{- $client := dict "key" "client" "suffix" "-scheduler-client" "dns" list "ips" list }}
  {{- range list $server $client }}
    {{- $wanted := dict "ca.crt" (b64enc $ca.Cert) "names" (concat .dns .ips | toJson | b64enc) }}
    {{- $data := (lookup "v1" "Secret" $.Release.Namespace (print $name .suffix)).data | default dict }}
    {{- if not (deepEqual $wanted (pick $data "ca.crt" "names")) }}
      {{- $pair := genSignedCert (print $name .suffix) .ips .dns $days $ca }}
      {{- $data = merge $wanted (dict "tls.crt" (b64enc $pair.Cert) "tls.key" (b64enc $pair.Key)) }}
    {{- end }}
    {{- $_ = set $made .key $data }}
  {{- end }}
  {{- $_ = set .Values "madeCertificates" $made }}
{{- end }}
{{- toYaml .Values.madeCertificates }}
{{- end }}
