{{/* The head of a policy for the agent's own requests. Takes (list $ SUFFIX). */}}
{{- define "hotconf.policy" -}}
{{- $root := first . -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: {{ print (include "hotconf.clusterName" $root) (last .) | quote }}
  labels: {{- include "hotconf.labels" $root | nindent 4 }}
spec:
  matchConditions:
    - name: agent
      expression: request.userInfo.username == 'system:serviceaccount:{{ $root.Release.Namespace }}:{{ include "hotconf.name" $root }}'
{{- end }}

{{/* Binds a policy in the release's namespace. Takes (list $ POLICY-SUFFIX OWN-SUFFIX). */}}
{{- define "hotconf.policyBinding" -}}
{{- $root := first . -}}
{{- $policy := print (include "hotconf.clusterName" $root) (index . 1) -}}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: {{ print $policy (last .) | quote }}
  labels: {{- include "hotconf.labels" $root | nindent 4 }}
spec:
  policyName: {{ quote $policy }}
  validationActions: [Deny]
  matchResources:
    namespaceSelector:
      matchLabels: {kubernetes.io/metadata.name: {{ quote $root.Release.Namespace }}}
{{- end }}
