# The public host name. It sets the Ingress's host and the default of LEAFMILL_PUBLIC_URL.
host: leafmill.example.com

# An existing Secret with LEAFMILL_SECRET, and REDIS_PASSWORD or, with redis.external, REDIS_URL.
# Every key in it becomes an environment variable of every role, and overrides `env`.
secretName: leafmill

# Any setting of docs/settings.md that is not secret, for every role. A map is passed as JSON.
env:
  LEAFMILL_DRAIN_SECONDS: 90
  LEAFMILL_THREADS: 2
  LEAFMILL_TABS: 8

images:
  # An empty tag is the chart's appVersion.
  slim: { repository: leafmill, tag: '' }
  browser: { repository: leafmill-browser, tag: '' }
  redis: { repository: redis, tag: '8.8' }
imagePullSecrets: []

ingress:
  enabled: true
  # Empty for the cluster's default class.
  className: ''
  annotations: {}
  # Empty if TLS ends in front of the Ingress.
  tlsSecretName: leafmill-tls

redis:
  # Use the Secret's REDIS_URL, and run no Redis. networkPolicy.extraEgress must allow its address.
  external: false
  storage: 10Gi
  storageClassName: ''
  # Keep it at half of the memory limit, because a rewrite of the append-only file can double memory use.
  # Empty for the value in base/redis.conf.
  maxmemory: ''
  resources:
    requests: { cpu: 500m, memory: 3Gi }
    limits: { memory: 4Gi }
  nodeSelector: {}
  tolerations: []

# An S3 bucket for results and screenshots. Credentials come from the Secret or from serviceAccountName.
bucket:
  name: ''
  endpoint: ''
  region: ''

gateway:
  minReplicas: 2
  maxReplicas: 10
  # A percentage of the CPU request.
  targetCpuUtilization: 100
  resources:
    requests: { cpu: 500m, memory: 512Mi }
    limits: { memory: 4Gi }
  nodeSelector: {}
  tolerations: []

static:
  minReplicas: 2
  maxReplicas: 10
  targetCpuUtilization: 100
  resources:
    requests: { cpu: 500m, memory: 512Mi }
    limits: { memory: 4Gi }
  nodeSelector: {}
  tolerations: []

browser:
  # `hpa` scales on CPU, `keda` on renders, and `none` leaves the replica count to `kubectl scale`.
  autoscaler: hpa
  # Keep a minimum of replicas, because a single read cannot wait for a pod to start.
  minReplicas: 2
  maxReplicas: 20
  targetCpuUtilization: 60
  resources:
    requests: { cpu: '2', memory: 2Gi }
    limits: { memory: 4Gi }
  nodeSelector: {}
  tolerations: []

monitoring:
  # Creates a PodMonitor and a PrometheusRule for the Prometheus Operator, and the Grafana dashboard as a ConfigMap.
  enabled: false
  # The labels by which your Prometheus selects the first two, such as `release: kube-prometheus-stack`.
  labels: {}
  # Where KEDA sends its query.
  prometheusUrl: http://prometheus-operated.monitoring.svc:9090

networkPolicy:
  enabled: true
  # Egress rules for private addresses that the roles need: Redis, a bucket, a proxy, a language model or SearXNG.
  extraEgress: []

# For every role. Volumes supply the files of LEAFMILL_EXTRA_CA and LEAFMILL_OCR_LANGUAGES.
serviceAccountName: ''
extraVolumes: []
extraVolumeMounts: []
