# Switches on an extender that listens on each control-plane node.
apiVersion: hotconf/v1
kind: StaticPodFiles
metadata: {name: scheduler-config}
spec:
  component: kube-scheduler
  mountPath: /etc/scheduler
  files:
    config.yaml: |
      apiVersion: kubescheduler.config.k8s.io/v1
      kind: KubeSchedulerConfiguration
      clientConnection:
        kubeconfig: /etc/kubernetes/scheduler.conf   # With --config, --kubeconfig is ignored.
      extenders:
        - urlPrefix: http://127.0.0.1:9001/scheduler
          filterVerb: filter
          prioritizeVerb: prioritize
          weight: 1
---
apiVersion: hotconf/v1
kind: StaticPodPatch
metadata: {name: scheduler-memory}
spec:
  component: kube-scheduler
  patch:
    spec:
      containers:
        - name: kube-scheduler
          resources: {requests: {memory: 256Mi}}
---
apiVersion: hotconf/v1
kind: StaticPod
metadata: {name: standby-scheduler}
spec:
  image: registry.k8s.io/kube-scheduler:v1.34.3
  command: [kube-scheduler]
  defaultArgs:
    kubeconfig: /scheduler.conf
    bind-address: 127.0.0.1
    secure-port: 10260
    v: 4
  overrideArgs:
    v: ""   # An empty override removes the flag.
  cpu: 50m
  hostPaths:
    - name: kubeconfig
      hostPath: /etc/kubernetes/scheduler.conf
      mountPath: /scheduler.conf
      readOnly: true
      pathType: File
  probe: {scheme: HTTPS, port: 10260, path: /livez}
