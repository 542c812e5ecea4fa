apiVersion: 1
providers:
  - name: leafmill
    type: file
    options: { path: /etc/leafmill }
