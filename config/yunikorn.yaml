# builtin:yunikorn: the keys of Apache YuniKorn's Kubernetes shim 1.8 and 1.9.
version: 1
unknownKeys: allow
keys:
  service.clusterId: {type: string, default: mycluster, reloadable: false}
  service.policyGroup: {type: string, default: queues, reloadable: false}
  service.schedulingInterval: {type: duration, default: 1s, reloadable: false}
  service.volumeBindTimeout: {type: duration, default: 10m, reloadable: false}
  service.eventChannelCapacity: {type: int32, default: 1048576, reloadable: false}
  service.dispatchTimeout: {type: duration, default: 300s, reloadable: false}
  kubernetes.qps: {type: int32, default: 1000, reloadable: false}
  kubernetes.burst: {type: int32, default: 1000, reloadable: false}
  service.disableGangScheduling: {type: bool, default: false, reloadable: false}
  service.placeholderImage: {type: string, default: "registry.k8s.io/pause:3.7", reloadable: false}
  service.nodeInstanceTypeNodeLabelKey:
    {type: string, default: node.kubernetes.io/instance-type, reloadable: false}
  admissionController.filtering.generateUniqueAppId: {type: bool, default: false, reloadable: false}
  service.placeholderRunAsUser: {type: int64, default: 0, reloadable: false}
  service.placeholderRunAsGroup: {type: int64, default: 0, reloadable: false}
  service.placeholderFsGroup: {type: int64, default: 0, reloadable: false}
  service.enableConfigHotRefresh: {type: bool, default: true}

  admissionController.webHook.amServiceName:
    {type: string, default: yunikorn-admission-controller-service}
  admissionController.webHook.schedulerServiceAddress:
    {type: string, default: "yunikorn-service:9080"}
  admissionController.filtering.processNamespaces: {type: regexList, default: ""}
  admissionController.filtering.labelNamespaces: {type: regexList, default: ""}
  admissionController.filtering.noLabelNamespaces: {type: regexList, default: ""}
  admissionController.filtering.bypassNamespaces: {type: regexList, default: "^kube-system$"}
  admissionController.accessControl.bypassAuth: {type: bool, default: false}
  admissionController.accessControl.trustControllers: {type: bool, default: true}
  admissionController.accessControl.systemUsers:
    {type: regexList, default: "^system:serviceaccount:kube-system:"}
  admissionController.accessControl.externalUsers: {type: regexList, default: ""}
  admissionController.accessControl.externalGroups: {type: regexList, default: ""}
