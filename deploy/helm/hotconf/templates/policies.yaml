{{- $fleet := include "hotconf.fleet" . | fromYaml }}
{{- if $fleet.lease }}
{{- $leases := printf "%s(-[0-9a-f]{16})?" (replace "." "[.]" $fleet.lease) }}
{{- if and .Values.extender.enabled .Values.extender.nodeLabels }}
  {{- $leases = printf "%s|%s-node-labels" $leases (include "hotconf.name" . | replace "." "[.]") }}
{{- end }}
{{- $sources := list }}
{{- range $fleet.revised }}
  {{- $sources = append $sources (print .namespace "/" .name) }}
{{- end }}
# RBAC cannot narrow the Role's rights to write by a label or the form of a name, so this does.
{{ include "hotconf.policy" (list . ".writes") }}
  matchConstraints:
    resourceRules:
      - apiGroups: [coordination.k8s.io]
        apiVersions: [v1]
        resources: [leases]
        operations: [CREATE, UPDATE]
      - apiGroups: [apps]
        apiVersions: [v1]
        resources: [controllerrevisions]
        operations: [CREATE, DELETE]
  variables:
    - name: metadata
      expression: "request.operation == 'DELETE' ? oldObject.metadata : object.metadata"
    - {name: isLease, expression: request.resource.resource == 'leases'}
    - {name: isNewRevision, expression: "!variables.isLease && request.operation == 'CREATE'"}
  validations:
    - message: hotconf may write only its own Leases
      expression: >-
        !variables.isLease || variables.metadata.name.matches('^({{ $leases }})$')
    - message: hotconf may create and delete only revisions with the label hotconf/source
      expression: >-
        variables.isLease ||
        variables.metadata.?labels[?'hotconf/source'].orValue('').matches('^[0-9a-f]{16}$')
    - message: a revision is named hotconf-DIGEST, and has no owner, finalizer or foreign label
      expression: >-
        !variables.isNewRevision ||
        object.metadata.name.matches('^hotconf-[0-9a-f]{32}$') &&
        object.metadata.labels.all(label, label.startsWith('hotconf/')) &&
        !has(object.metadata.ownerReferences) && !has(object.metadata.finalizers)
    - message: a revision must hold the source's ConfigMap, and nothing else
      expression: >-
        !variables.isNewRevision ||
        dyn(object).data.metadata.namespace + '/' + dyn(object).data.metadata.name in
        {{ toJson $sources }}
---
{{ include "hotconf.policyBinding" (list . ".writes" "") }}
{{- end }}
{{- if $fleet.revised }}
---
# New pods start from a revision, so no agent may invent one. This is a policy apart because a
# missing parameter denies all that a policy selects, whoever asks.
{{ include "hotconf.policy" (list . ".revisions") }}
    # Each source has a binding, and the other policy refuses a revision that names none of them.
    - name: source
      expression: >-
        dyn(object).data.metadata.namespace == params.metadata.namespace &&
        dyn(object).data.metadata.name == params.metadata.name
  paramKind: {apiVersion: v1, kind: ConfigMap}
  matchConstraints:
    objectSelector:
      matchExpressions: [{key: hotconf/source, operator: Exists}]
    resourceRules:
      - apiGroups: [apps]
        apiVersions: [v1]
        resources: [controllerrevisions]
        operations: [CREATE]
  variables:
    - {name: copy, expression: dyn(object).data}
  validations:
    - message: a revision must hold the source's ConfigMap, and nothing else
      expression: >-
        variables.copy.apiVersion == 'v1' && variables.copy.kind == 'ConfigMap' &&
        variables.copy.metadata.size() == 2 &&
        variables.copy.all(key, key in ['apiVersion', 'kind', 'metadata', 'data', 'binaryData'])
    - message: a revision must equal what the ConfigMap holds now
      expression: >-
        variables.copy.?data == dyn(params).?data &&
        variables.copy.?binaryData == dyn(params).?binaryData
{{- range $fleet.revised }}
---
{{ include "hotconf.policyBinding" (list $ ".revisions" (printf ".%s.%s" .namespace .name)) }}
  paramRef: {name: {{ quote .name }}, namespace: {{ quote .namespace }}, parameterNotFoundAction: Deny}
{{- end }}
{{- end }}
