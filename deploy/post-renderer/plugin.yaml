# Helm 4 takes only a plugin as a post-renderer: helm plugin install deploy/post-renderer
apiVersion: v1
type: postrenderer/v1
name: hotconf
version: 0.1.0
runtime: subprocess
runtimeConfig:
  platformCommand:
    - command: hotconf
      args: [inject]
