version: 1
keys: {port: {type: int32, reloadable: false}}
