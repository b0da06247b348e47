{{/* The rules that the enabled roles and the sources need across the cluster, as a list. */}}
{{- define "hotconf.roleRules" -}}
{{- $extender := .Values.extender }}
{{- $explainsPods := and .Values.debugger.enabled .Values.debugger.pods }}
{{- $selectsNodes := (include "hotconf.fleet" . | fromYaml).selectsNodes }}
{{- if or $selectsNodes (ternary $extender.nodeCache $explainsPods $extender.enabled) }}
- {apiGroups: [""], resources: [nodes], verbs: [list, watch]}
{{- end }}
{{- if or $extender.enabled $explainsPods }}
{{- if $extender.policyResources }}
- {apiGroups: [telemetry.intel.com], resources: [taspolicies], verbs: [list, watch]}
{{- end }}
{{- if $extender.customMetrics }}
- {apiGroups: [custom.metrics.k8s.io], resources: ["*"], verbs: [get]}
{{- end }}
{{- end }}
{{- if and $extender.enabled $extender.nodeLabels }}
- {apiGroups: [""], resources: [nodes], verbs: [patch]}
{{- end }}
{{- if and $extender.enabled $extender.wakePods }}
- {apiGroups: [""], resources: [pods], verbs: [patch]}
{{- end }}
{{- if and $extender.enabled $extender.bind }}
- {apiGroups: [""], resources: [pods/binding], verbs: [create]}
{{- end }}
{{- if or $explainsPods (and $extender.enabled $extender.bind) }}
- {apiGroups: [""], resources: [pods], verbs: [get]}
{{- end }}
{{- if and .Values.admission.enabled .Values.admission.tolerations }}
- {apiGroups: [""], resources: [namespaces], verbs: [get, list, watch]}
{{- end }}
{{- if .Values.debugger.enabled }}
- {apiGroups: [authentication.k8s.io], resources: [tokenreviews], verbs: [create]}
- {apiGroups: [authorization.k8s.io], resources: [subjectaccessreviews], verbs: [create]}
{{- end }}
{{- if and .Values.debugger.enabled .Values.debugger.placements }}
- apiGroups: [cluster.open-cluster-management.io]
  resources:
    - addonplacementscores
    - managedclusters
    - managedclustersetbindings
    - managedclustersets
    - placementdecisions
    - placements
  verbs: [list, watch]
{{- end }}
{{- end }}

{{/* The rules that sources with `rollout` need in the release's namespace, as a list. */}}
{{- define "hotconf.rolloutRules" -}}
{{- $fleet := include "hotconf.fleet" . | fromYaml }}
{{- with $fleet.lease }}
- {apiGroups: [coordination.k8s.io], resources: [leases], verbs: [get, create, update]}
- {apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [{{ quote . }}], verbs: [list, watch]}
- {apiGroups: [events.k8s.io], resources: [events], verbs: [create, patch]}
{{- end }}
{{- if $fleet.revised }}
- {apiGroups: [apps], resources: [controllerrevisions], verbs: [list, create, delete]}
{{- end }}
{{- end }}

{{/* All the agent's rules, by namespace; "*" is the whole cluster. */}}
{{- define "hotconf.rules" -}}
{{- $rules := dict "*" (include "hotconf.roleRules" . | fromYamlArray) }}
{{- range (include "hotconf.watched" . | fromYaml).items }}
  {{- $rule := dict "apiGroups" (list "") "resources" (list .resource) "verbs" (list "list" "watch") }}
  {{- with .name }}
    {{- $_ := set $rule "resourceNames" (list .) }}
  {{- end }}
  {{- $more := list $rule }}
  {{- if .own }}
    {{- $more = append $more (dict "apiGroups" (list "events.k8s.io") "resources" (list "events") "verbs" (list "create" "patch")) }}
  {{- end }}
  {{- $_ := set $rules .namespace (concat (get $rules .namespace | default list) $more | uniq) }}
{{- end }}
{{- if and .Values.extender.enabled .Values.extender.nodeLabels }}
  {{- $leases := dict "apiGroups" (list "coordination.k8s.io") "resources" (list "leases") }}
  {{- $name := print (include "hotconf.name" .) "-node-labels" }}
  {{- /* RBAC cannot narrow `create` to a name. */}}
  {{- $create := merge (dict "verbs" (list "create")) $leases }}
  {{- $use := merge (dict "verbs" (list "get" "update") "resourceNames" (list $name)) $leases }}
  {{- $_ := set $rules .Release.Namespace (concat (get $rules .Release.Namespace) (list $create $use)) }}
{{- end }}
{{- $rollout := include "hotconf.rolloutRules" . | fromYamlArray }}
{{- $_ := set $rules .Release.Namespace (concat (get $rules .Release.Namespace) $rollout | uniq) }}
{{- toYaml $rules }}
{{- end }}

{{/* Gives a service account its rules. Takes (list $ SUFFIX RULES), with RULES by namespace as above. */}}
{{- define "hotconf.grants" -}}
{{- $root := first . }}
{{- $suffix := index . 1 }}
{{- range $namespace, $rules := last . }}
{{- if $rules }}
{{- $kind := eq $namespace "*" | ternary "ClusterRole" "Role" }}
{{- $name := print (include "hotconf.name" $root) $suffix }}
{{- $metadata := dict "name" (print $name "." $root.Release.Namespace) "labels" (include "hotconf.labels" $root | fromYaml) }}
{{- if eq $kind "Role" }}
{{- $_ := set $metadata "namespace" $namespace }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata: {{- toYaml $metadata | nindent 2 }}
rules: {{- toYaml $rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata: {{- toYaml $metadata | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ quote $metadata.name }}}
subjects:
  - kind: ServiceAccount
    name: {{ quote $name }}
    namespace: {{ $root.Release.Namespace | quote }}
{{- end }}
{{- end }}
{{- end }}
