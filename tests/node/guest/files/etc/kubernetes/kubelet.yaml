apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
cgroupDriver: cgroupfs
staticPodPath: /etc/kubernetes/manifests
resolvConf: ""
failSwapOn: false
# Nothing calls the kubelet or measures the pods, and an emulated processor has no time to spare.
enableServer: false
localStorageCapacityIsolation: false
makeIPTablesUtilChains: false
