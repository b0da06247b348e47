spec: {containers: [{name: etcd, env: [{name: A, value: "no"}], livenessProbe: {$patch: delete}}]}
