cpu_temp: {node-a: 70, node-b: 55, node-c: 91, node-d: 40}
