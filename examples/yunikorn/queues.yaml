partitions:
  - name: default
    queues:
      - name: root
        queues:
          - name: batch
            submitacl: "*"
            resources:
              max: {memory: 64Gi, vcore: 16}
