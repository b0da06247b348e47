version: 1
patterns:
  "**/*.json": {type: json}
