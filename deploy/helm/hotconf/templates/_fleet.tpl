{{/*
What `when` and `rollout` among the sources ask for, as {selectsNodes, lease, revised}. `lease` is
empty without a rollout, and `revised` lists the {namespace, name} of ConfigMaps that have revisions.
*/}}
{{- define "hotconf.fleet" -}}
{{- $rollouts := .Values.settings.rollouts | default dict }}
{{- $keepsRevisions := ne (toString $rollouts.revisions) "0" }}
{{- $fleet := dict "selectsNodes" false "lease" "" "revised" list }}
{{- range $source := .Values.extraSources }}
  {{- if $source.when }}
    {{- $_ := set $fleet "selectsNodes" true }}
  {{- end }}
  {{- with $source.rollout }}
    {{- $_ := set $fleet "lease" ($rollouts.lease | default "hotconf-rollout") }}
    {{- range .waves }}
      {{- if .nodeSelector }}
        {{- $_ = set $fleet "selectsNodes" true }}
      {{- end }}
    {{- end }}
    {{- if and $keepsRevisions ($source.configMap).name }}
      {{- $namespace := $source.configMap.namespace | default $.Release.Namespace }}
      {{- $configMap := dict "namespace" $namespace "name" $source.configMap.name }}
      {{- $_ = set $fleet "revised" (append $fleet.revised $configMap | uniq) }}
    {{- end }}
  {{- end }}
{{- end }}
{{- toYaml $fleet }}
{{- end }}
