# Registrations for a hotconf behind the Service hotconf/hotconf-admission. Give each clientConfig
# a caBundle, or have cert-manager inject one. With hotconf down, the cluster can still mend itself.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata: {name: hotconf}
webhooks:
  - name: mutate.tolerations.hotconf.internal
    clientConfig:
      service: {namespace: hotconf, name: hotconf-admission, path: /admit/tolerations/mutate}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE, UPDATE]}
    # The control plane's pods, and hotconf's own, must start without hotconf.
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, hotconf]}
    failurePolicy: Fail
    reinvocationPolicy: IfNeeded  # A later webhook may add a container that asks for memory.
    sideEffects: None
    admissionReviewVersions: [v1]
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: hotconf}
webhooks:
  - name: validate.tolerations.hotconf.internal
    clientConfig:
      service: {namespace: hotconf, name: hotconf-admission, path: /admit/tolerations/validate}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE, UPDATE]}
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: [kube-system, hotconf]}
    failurePolicy: Fail
    sideEffects: None
    admissionReviewVersions: [v1]
  - name: configmaps.hotconf.internal
    clientConfig:
      service: {namespace: hotconf, name: hotconf-admission, path: /admit/configmaps}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [configmaps], operations: [CREATE, UPDATE]}
    # The namespaces that hold guarded ConfigMaps.
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: In, values: [hotconf]}
    # The edit that mends a hotconf which cannot start must get through.
    failurePolicy: Ignore
    timeoutSeconds: 5
    sideEffects: None
    admissionReviewVersions: [v1]
