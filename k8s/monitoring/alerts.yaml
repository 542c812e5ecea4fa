# docker/compose.yaml extracts `spec` as a Prometheus rule file, so `spec` must be the last key.
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: leafmill
spec:
  groups:
    - name: leafmill
      rules:
        - alert: LeafmillRoleDown
          expr: |
            sum by (namespace, role) (up{job="leafmill"}) == 0
            or absent(up{job="leafmill", role="gateway"})
            or absent(up{job="leafmill", role="static"})
            or absent(up{job="leafmill", role="browser"})
          for: 3m
          labels: { severity: critical }
          annotations:
            summary: No {{ $labels.role }} process responds. Read its log, and run leafmill doctor in its image.
        - alert: LeafmillStoreDown
          expr: max by (namespace) (leafmill_store_up) == 0
          for: 2m
          labels: { severity: critical }
          annotations:
            summary: No gateway reaches Redis. Requests fail with overloaded, and jobs are paused.
        - alert: LeafmillStorageFull
          expr: max by (namespace) (leafmill_store_has_room) == 0 and max by (namespace) (leafmill_store_up) == 1
          for: 5m
          labels: { severity: critical }
          annotations:
            summary: New jobs are rejected. Result storage (LEAFMILL_STORAGE_MB) is full, or the S3 bucket is unreachable.
        - alert: LeafmillInternalErrors
          expr: |
            sum by (namespace) (rate(leafmill_pages_total{outcome="internal_error"}[5m]))
            / sum by (namespace) (rate(leafmill_pages_total[5m])) > 0.01
          for: 10m
          labels: { severity: critical }
          annotations:
            summary: Over 1% of pages end in internal_error. The logs have the cause.
        - alert: LeafmillOverloaded
          expr: |
            sum by (namespace) (rate(leafmill_pages_total{outcome="overloaded"}[5m]))
            / sum by (namespace) (rate(leafmill_pages_total[5m])) > 0.01
          for: 10m
          labels: { severity: critical }
          annotations:
            summary: Over 1% of pages fail with overloaded. Check free result storage and the number of browser pods.
        - alert: LeafmillFetchesFailing
          expr: |
            sum by (namespace) (rate(leafmill_pages_total{outcome=~"fetch_failed|fetch_timeout"}[5m]))
            / sum by (namespace) (rate(leafmill_pages_total[5m])) > 0.5
            and sum by (namespace) (rate(leafmill_pages_total[5m])) > 0.1
          for: 15m
          labels: { severity: warning }
          annotations:
            summary: Over 50% of pages fail or time out. Check DNS, the network policy and the outbound proxy.
        - alert: LeafmillRendersWaiting
          expr: max by (namespace) (leafmill_queue_oldest_wait_seconds{lane="browser"}) > 5
          for: 10m
          labels: { severity: warning }
          annotations:
            summary: Renders wait over 5 seconds for a tab. Add browser pods, or raise the autoscaler's maximum.
        - alert: LeafmillStaticWorkersFull
          expr: |
            sum by (namespace) (leafmill_concurrency_in_use{lane="static"})
            / sum by (namespace) (leafmill_concurrency_limit{lane="static"}) > 0.9
          for: 15m
          labels: { severity: warning }
          annotations:
            summary: Static workers use over 90% of their slots. Add pods, or raise LEAFMILL_WORKER_PAGES.
        - alert: LeafmillJobsStalled
          expr: |
            max by (namespace) (leafmill_queue_waiting{lane="static"}) > 0
            unless sum by (namespace) (rate(leafmill_pages_total{kind="job"}[15m])) > 0
          for: 30m
          labels: { severity: warning }
          annotations:
            summary: Job pages are queued and none completes. Check the static workers, and sites' Retry-After and Crawl-delay.
        - alert: LeafmillBrowserRestarting
          expr: increase(leafmill_browser_restarts_total[15m]) > 3
          labels: { severity: warning }
          annotations:
            summary: Chromium crashes repeatedly on {{ $labels.instance }}. Raise its memory limit, or lower LEAFMILL_TABS.
