version: 1
keys:
  greeting: {type: string, required: true}
  status: {type: int32, min: 200, max: 599, default: 200}
  maxBody: {type: string, default: 1m}
  workers: {type: int32, min: 1, default: 1, reloadable: false}
