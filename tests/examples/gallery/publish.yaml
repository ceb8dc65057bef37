name: publish
nodes:
  resize: {kind: task, name: resize, next: announce}
  announce: {kind: task, name: announce}
