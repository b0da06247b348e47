# For each control-plane node. Whoever can edit the ConfigMap is root on all of them.
version: 1
stateDir: /var/lib/hotconf
kubernetes: {kubeconfig: /etc/hotconf/kubeconfig, namespace: kube-system}
sources:
  - configMap: {name: control-plane}
staticPods:
  directory: /etc/kubernetes/manifests
  filesDirectory: /etc/kubernetes/hotconf
  components: [kube-apiserver, kube-controller-manager, kube-scheduler, standby-scheduler]
