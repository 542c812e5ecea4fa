apiVersion: v2
name: leafmill
description: Turns any URL, list of URLs or whole site into clean Markdown
version: 0.2.0
appVersion: 0.2.0
kubeVersion: '>=1.30.0-0'
