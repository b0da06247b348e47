keys:
  grace: {type: duration}
