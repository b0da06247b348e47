keys:
  port: {type: int32, reloadable: false}
  grace: {type: duration}
