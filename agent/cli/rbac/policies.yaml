# The `spec` of each admission policy. objects.cc fills in the words between percent signs.
writes:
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
  matchConditions:
    - name: agent
      expression: request.userInfo.username == '%USER%'
  variables:
    - name: metadata
      expression: "request.operation == 'DELETE' ? oldObject.metadata : object.metadata"
    - {name: isLease, expression: request.resource.resource == 'leases'}
    - {name: isNewRevision, expression: "!variables.isLease && request.operation == 'CREATE'"}
  validations:
    - message: hotconf may write only its own Leases
      expression: >-
        !variables.isLease || variables.metadata.name.matches('^(%LEASES%)$')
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
        dyn(object).data.metadata.namespace + '/' + dyn(object).data.metadata.name in %SOURCES%
# A policy apart, because a missing parameter denies all that a policy selects, whoever asks.
revisions:
  paramKind: {apiVersion: v1, kind: ConfigMap}
  matchConstraints:
    objectSelector:
      matchExpressions: [{key: hotconf/source, operator: Exists}]
    resourceRules:
      - apiGroups: [apps]
        apiVersions: [v1]
        resources: [controllerrevisions]
        operations: [CREATE]
  matchConditions:
    - name: agent
      expression: request.userInfo.username == '%USER%'
    # Each source has a binding, and the other policy refuses a revision that names none of them.
    - name: source
      expression: >-
        dyn(object).data.metadata.namespace == params.metadata.namespace &&
        dyn(object).data.metadata.name == params.metadata.name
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
