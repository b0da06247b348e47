apiVersion: v2
name: hotconf
description: hotconf as a scheduler extender, admission webhooks and a placement debugger
type: application
version: 0.1.0
appVersion: 0.1.0
kubeVersion: ">=1.30.0-0"
