import assert from 'node:assert/strict';
import { spawnSync } from 'node:child_process';
import { mkdtempDisposableSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { stringify } from 'yaml';
import { alerts } from '../../test/ops/manifests.ts';
import { writeRules } from './rules.ts';

/** Maps each series to its initial value and its increment per minute, in promtool's notation. */
type SeriesValues = Record<string, string>;

const formatUpSeries = (role: string): string => `up{job="leafmill",role="${role}"}`;
const formatPagesSeries = (outcome: string, kind = 'single'): string =>
  `leafmill_pages_total{kind="${kind}",outcome="${outcome}"}`;

/** A loaded service with a normal error rate. */
const healthyState: SeriesValues = {
  [formatUpSeries('gateway')]: '1+0',
  [formatUpSeries('static')]: '1+0',
  [formatUpSeries('browser')]: '1+0',
  'leafmill_store_up{role="gateway"}': '1+0',
  'leafmill_store_has_room{role="gateway"}': '1+0',
  [formatPagesSeries('ok')]: '0+500',
  [formatPagesSeries('ok', 'job')]: '0+500',
  [formatPagesSeries('internal_error')]: '0+1',
  [formatPagesSeries('overloaded')]: '0+1',
  [formatPagesSeries('fetch_failed')]: '0+100',
  'leafmill_queue_oldest_wait_seconds{lane="browser"}': '1+0',
  'leafmill_queue_oldest_wait_seconds{lane="static"}': '0+60',
  'leafmill_queue_waiting{lane="static"}': '50000+0',
  'leafmill_concurrency_in_use{lane="static"}': '40+0',
  'leafmill_concurrency_limit{lane="static"}': '64+0',
  'leafmill_browser_restarts_total{role="browser"}': '2+0',
};

/** Each override of `healthyState` must fire `alert` and no other. An empty value removes the series. */
const alertCases: [alert: string | undefined, overrides: SeriesValues][] = [
  [undefined, {}],
  [undefined, { [formatPagesSeries('ok', 'job')]: '9+0', 'leafmill_queue_waiting{lane="static"}': '0+0' }],
  ['LeafmillRoleDown', { [formatUpSeries('browser')]: '0+0' }],
  ['LeafmillRoleDown', { [formatUpSeries('gateway')]: '' }],
  [
    'LeafmillStoreDown',
    { 'leafmill_store_up{role="gateway"}': '0+0', 'leafmill_store_has_room{role="gateway"}': '0+0' },
  ],
  ['LeafmillStorageFull', { 'leafmill_store_has_room{role="gateway"}': '0+0' }],
  ['LeafmillInternalErrors', { [formatPagesSeries('internal_error')]: '0+30' }],
  ['LeafmillOverloaded', { [formatPagesSeries('overloaded')]: '0+30' }],
  ['LeafmillFetchesFailing', { [formatPagesSeries('fetch_timeout')]: '0+1500' }],
  ['LeafmillRendersWaiting', { 'leafmill_queue_oldest_wait_seconds{lane="browser"}': '8+0' }],
  ['LeafmillStaticWorkersFull', { 'leafmill_concurrency_in_use{lane="static"}': '64+0' }],
  ['LeafmillJobsStalled', { [formatPagesSeries('ok', 'job')]: '9+0' }],
  ['LeafmillBrowserRestarting', { 'leafmill_browser_restarts_total{role="browser"}': '0+1' }],
];

test('promtool fires each alert only for its fault, and none for a healthy service', () => {
  assert.deepEqual(new Set(alertCases.flatMap(([alert]) => alert ?? [])), new Set(alerts.map(({ alert }) => alert)));
  using tempDirectory = mkdtempDisposableSync(join(tmpdir(), 'leafmill-alerts-'));
  const tests = alertCases.map(([alert, overrides]) => ({
    interval: '1m',
    input_series: Object.entries({ ...healthyState, ...overrides })
      .filter(([, values]) => values)
      .map(([series, values]) => ({ series: series.replace('{', '{namespace="leafmill",'), values: `${values}x60` })),
    promql_expr_test: [
      {
        expr: 'count by (alertname) (ALERTS{alertstate="firing"})',
        eval_time: '50m',
        exp_samples: alert ? [{ labels: `{alertname="${alert}"}`, value: 1 }] : [],
      },
    ],
  }));
  const testFile = join(tempDirectory.path, 'tests.yaml');
  writeFileSync(testFile, stringify({ rule_files: [writeRules(tempDirectory.path)], tests }));
  const { status, stdout, stderr } = spawnSync('promtool', ['test', 'rules', testFile], { encoding: 'utf8' });
  assert.equal(status, 0, stdout + stderr);
});
