# docker/make-env.sh && docker compose -f docker/compose.yaml up --build -d
name: leafmill

x-confined: &confined
  restart: unless-stopped
  read_only: true
  cap_drop: [ALL]
  security_opt: [no-new-privileges:true]
  tmpfs: [/tmp]
  logging: { driver: local }

x-role: &role
  <<: *confined
  build: { context: .., dockerfile: docker/Dockerfile, target: slim }
  # Any other setting goes in settings.env.
  env_file: [{ path: settings.env, required: false }]
  environment:
    REDIS_URL: redis://:${REDIS_PASSWORD:?run docker/make-env.sh}@redis:6379
    LEAFMILL_SECRET: ${LEAFMILL_SECRET:?run docker/make-env.sh}
    LEAFMILL_PUBLIC_URL: ${LEAFMILL_PUBLIC_URL:-http://localhost:3000}
  # Longer than LEAFMILL_DRAIN_SECONDS.
  stop_grace_period: 110s
  # Browsers stop last, because a draining role waits for its renders.
  depends_on:
    redis: { condition: service_healthy }
    browser: { condition: service_started }

services:
  # The only public entry point. It forwards the public paths and blocks /metrics.
  front:
    <<: *confined
    image: caddy:2.10
    cap_add: [NET_BIND_SERVICE]
    ports: ['${PUBLISH:-127.0.0.1:3000}:3000', '127.0.0.1:3002:3002']
    volumes: [./Caddyfile:/etc/caddy/Caddyfile:ro]
    tmpfs: [/config, /data]
    stop_grace_period: 110s
    depends_on: [gateway]

  gateway:
    <<: *role
    command: [gateway]

  static:
    <<: *role
    command: [worker, static]

  browser:
    <<: *role
    build: { context: .., dockerfile: docker/Dockerfile, target: browser }
    command: [worker, browser]
    security_opt: [no-new-privileges:true, seccomp=../browsers/sandbox/seccomp.json]
    shm_size: 1g
    mem_limit: 4g
    depends_on:
      redis: { condition: service_healthy }

  redis:
    <<: *confined
    image: redis:8.8
    user: '999:999'
    command: [redis-server, /etc/redis/redis.conf, --requirepass, '${REDIS_PASSWORD}']
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    volumes: [redis:/data, ../k8s/base/redis.conf:/etc/redis/redis.conf:ro]
    healthcheck: { test: redis-cli ping | grep -q PONG, interval: 5s, start_period: 5m }
    stop_grace_period: 60s

  # Optional: start it with `--profile search`, and put LEAFMILL_SEARXNG_URL=http://searxng:8080 in settings.env.
  searxng:
    <<: *confined
    profiles: [search]
    # SearXNG has rolling releases, and its engines break when it is not updated.
    image: searxng/searxng:latest
    user: '977:977'
    environment:
      SEARXNG_SECRET: ${SEARXNG_SECRET:-}
    volumes: [./searxng.yaml:/etc/searxng/settings.yml:ro]
    tmpfs: [/tmp, /var/cache/searxng]

  prometheus:
    <<: *confined
    image: prom/prometheus:v3.16.0
    # The alerts are defined as a PrometheusRule. Extract its spec, which is a Prometheus rule file.
    entrypoint:
      - sh
      - -ec
      - |
        sed '1,/^spec:/d' /etc/prometheus/alerts.yaml > /tmp/alerts.yaml
        exec prometheus --config.file=/etc/prometheus/prometheus.yaml --storage.tsdb.path=/prometheus
    ports: ['127.0.0.1:9090:9090']
    volumes:
      - prometheus:/prometheus
      - ./prometheus.yaml:/etc/prometheus/prometheus.yaml:ro
      - ../k8s/monitoring/alerts.yaml:/etc/prometheus/alerts.yaml:ro

  grafana:
    <<: *confined
    image: grafana/grafana:13.2.3
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?run docker/make-env.sh}
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/leafmill/dashboard.json
      GF_ANALYTICS_REPORTING_ENABLED: 'false'
      # Updating the bundled Prometheus plugin at startup fails on a read-only root file system.
      GF_PLUGINS_PREINSTALL_AUTO_UPDATE: 'false'
    ports: ['127.0.0.1:3001:3000']
    volumes:
      - grafana:/var/lib/grafana
      - ./grafana/datasources.yaml:/etc/grafana/provisioning/datasources/leafmill.yaml:ro
      - ./grafana/dashboards.yaml:/etc/grafana/provisioning/dashboards/leafmill.yaml:ro
      - ../k8s/monitoring/dashboard.json:/etc/leafmill/dashboard.json:ro
    depends_on: [prometheus]

volumes:
  redis:
  prometheus:
  grafana:
