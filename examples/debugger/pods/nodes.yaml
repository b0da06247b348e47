apiVersion: v1
kind: List
items:
  - {apiVersion: v1, kind: Node, metadata: {name: node-a, labels: {pool: spot, zone: a}}}
  - {apiVersion: v1, kind: Node, metadata: {name: node-b, labels: {pool: spot, zone: b}}}
  - {apiVersion: v1, kind: Node, metadata: {name: node-c, labels: {pool: spot, zone: a}}}
  - {apiVersion: v1, kind: Node, metadata: {name: node-d, labels: {pool: reserved, zone: a}}}
