import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { chmodSync, mkdtempDisposableSync, readFileSync, realpathSync, writeFileSync } from 'node:fs';
import { get } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { stringify } from 'yaml';
import { spawnUser, startCluster } from '../../test/ops/cluster.ts';
import {
  alerts,
  dashboardQueries,
  readDocuments,
  readText,
  roles,
  repositoryRoot,
  scalerQuery,
} from '../../test/ops/manifests.ts';
import { waitUntil } from '../../test/support/leafmill.ts';
import { getFreePort } from '../../test/support/redis.ts';
import { buildArticleHtml, sampleText, buildAppShellHtml, startSite } from '../../test/support/site.ts';
import { getProcessTree } from '../support/process-tree.ts';
import { createContainerCommand } from './container.ts';
import { writeRules } from './rules.ts';
import { isUrlOk, startServer } from './servers.ts';

const stack = new AsyncDisposableStack();
after(() => stack.disposeAsync());
const tempDirectory = stack.use(mkdtempDisposableSync(join(tmpdir(), 'leafmill-live-'))).path;

chmodSync(tempDirectory, 0o755);

const cluster = stack.use(
  await startCluster({
    wrapCommand({ container, command, env, leafmillCommand: [nodePath, cliPath] }) {
      const checkout = join(cliPath, '../..');
      return createContainerCommand({
        directory: tempDirectory,
        command,
        env,
        readablePaths: [nodePath, checkout, realpathSync(join(checkout, 'node_modules'))],
        hasSeccompProfile: container.securityContext.seccompProfile?.type === 'Localhost',
      });
    },
  }),
);
// Start two gateways to detect queries that incorrectly sum their service-wide gauges.
const pods = await Promise.all([...roles, 'gateway'].map((role) => cluster.startPod(role, { LEAFMILL_TABS: '2' })));
const [gateway, , browser] = pods;
const client = cluster.createClient(gateway);
const site = stack.use(
  await startSite({
    '/page': buildArticleHtml('Mill'),
    '/app': buildAppShellHtml(`app.innerHTML = '<p>${sampleText}</p>'`),
    '/hang': () => {},
  }),
);

test('a container with the seccomp profile, no capabilities and a read-only root renders screenshots and PDFs', async () => {
  const { pid } = getProcessTree(browser.pid).find((child) => child.pid !== browser.pid)!;
  assert.match(readFileSync(`/proc/${pid}/status`, 'utf8'), /^CapEff:\s+0+$.*^NoNewPrivs:\s+1$.*^Seccomp:\s+2$/ms);
  assert.match(readFileSync(`/proc/${pid}/mounts`, 'utf8'), /^\S+ \/ \S+ ro,/m);
  const actions = [{ type: 'screenshot' }, { type: 'pdf' }];
  const response = await fetch(`${gateway.origin}/v2/scrape`, {
    method: 'POST',
    headers: { authorization: `Bearer ${client.key}`, 'content-type': 'application/json' },
    body: JSON.stringify({ url: `${site.origin}/app`, actions }),
  });
  const { data, error } = await response.json();
  assert.equal(data?.markdown, sampleText, error);
  assert.deepEqual([data.actions.screenshots.length, data.actions.pdfs.length], [1, 1]);
});

test('the seccomp profile allows network namespaces and denies mount namespaces', () => {
  function runUnshare(flag: string): void {
    const env = { PATH: process.env['PATH'] };
    const command = ['unshare', '--user', flag, 'true'];
    const [program, ...args] = createContainerCommand({
      directory: tempDirectory,
      command,
      env,
      hasSeccompProfile: true,
    });
    execFileSync(program!, args, { ...spawnUser, env, stdio: 'pipe' });
  }
  runUnshare('--net');
  assert.throws(() => runUnshare('--mount'), /unshare failed/);
});

test('the compose reverse proxy forwards the API, and blocks metrics and the admin API on the public port', async () => {
  const [publicPort, adminPort] = [await getFreePort(), await getFreePort()];
  const caddyfile = readText('docker/Caddyfile')
    .replace('admin off', '$&\ndefault_bind 127.0.0.1')
    .replace(':3000 {', `:${publicPort} {`)
    .replace(':3002 {', `:${adminPort} {`)
    .replace('gateway 3000', `127.0.0.1 ${new URL(gateway.origin).port}`);
  writeFileSync(join(tempDirectory, 'Caddyfile'), caddyfile);
  stack.use(await startServer(tempDirectory, ['caddy', 'run'], () => isUrlOk(`http://127.0.0.1:${publicPort}/bot`)));
  assert.equal(
    (await cluster.createClient({ origin: `http://127.0.0.1:${publicPort}` }).read(`${site.origin}/page`)).status,
    200,
  );

  /** Requests `path` without normalizing it. Only responses from the gateway have a Content-Type header. */
  const isForwardedToGateway = async (port: number, path: string): Promise<boolean> => {
    const [response] = await once(get({ host: '127.0.0.1', port, path, agent: false }), 'response');
    return 'content-type' in response.resume().headers;
  };
  for (const path of ['/metrics', '/METRICS', '//metrics', '/api/../metrics', '/admin/v1/accounts']) {
    assert.equal(await isForwardedToGateway(publicPort, path), false, path);
  }
  assert.equal(await isForwardedToGateway(adminPort, '/admin/v1/accounts'), true);
  assert.equal(await isForwardedToGateway(adminPort, '/metrics'), false);
});

test('Prometheus scrapes a cluster under load, and every dashboard and KEDA query returns data', async (t) => {
  execFileSync('promtool', ['check', 'config', '--syntax-only', join(repositoryRoot, 'docker/prometheus.yaml')]);
  const [{ scrape_configs }] = readDocuments('docker/prometheus.yaml');
  const { dns_sd_configs: _dnsConfigs, ...job } = scrape_configs[0];
  job.static_configs = pods.map(({ role, origin }) => ({
    targets: [new URL(origin).host],
    labels: { __meta_dns_name: role },
  }));
  const global = { scrape_interval: '2s', evaluation_interval: '2s' };
  writeFileSync(
    join(tempDirectory, 'prometheus.yml'),
    stringify({ global, rule_files: [writeRules(tempDirectory)], scrape_configs: [job] }),
  );
  const address = `127.0.0.1:${await getFreePort()}`;
  const flags = ['--config.file=prometheus.yml', '--storage.tsdb.path=data', `--web.listen-address=${address}`];
  stack.use(await startServer(tempDirectory, ['prometheus', ...flags], () => isUrlOk(`http://${address}/-/ready`)));

  async function callPrometheusApi(path: string) {
    const { data, error } = await (await fetch(`http://${address}/api/v1/${path}`)).json();
    return data ?? assert.fail(`${decodeURIComponent(path)}: ${error}`);
  }
  async function queryValues(expr: string): Promise<number[]> {
    const query = expr.replaceAll('$namespace', 'leafmill').replace(/\$__\w+/g, '1m');
    const { result } = await callPrometheusApi(`query?query=${encodeURIComponent(query)}`);
    return result.map(({ value }) => Number(value[1])).filter(Number.isFinite);
  }

  // Start six long-running renders on two tabs.
  const renderJobId = await client.startJob('batch', {
    urls: Array.from({ length: 6 }, (_, index) => `${site.origin}/app?${index}`),
    wait_for: '#never',
    render: 'always',
    timeout: 60,
  });
  await waitUntil(async () => (await queryValues(scalerQuery))[0] === 6, "KEDA's query to count six renders");
  await client.call('DELETE', `/jobs/${renderJobId}`);

  let urlIndex = 0;
  let emptyQueries = dashboardQueries;
  await waitUntil(async () => {
    const urls = Array.from({ length: 20 }, () => {
      urlIndex++;
      return `${site.origin}/${urlIndex % 5 ? 'page' : 'app'}?${urlIndex}`;
    });
    await Promise.all([
      client.runJob('batch', { urls }),
      ...['page', 'app', 'missing'].map((path) => client.read(`${site.origin}/${path}`)),
      client.read(`${site.origin}/hang`, { timeout: 2 }),
    ]);
    const queryResults = await Promise.all(dashboardQueries.map(({ expr }) => queryValues(expr)));
    emptyQueries = dashboardQueries.filter((_, index) => queryResults[index]!.length === 0);
    return emptyQueries.length === 0;
  }).catch((cause) =>
    assert.fail(
      new Error(`These dashboard queries returned no data: ${emptyQueries.map(({ title }) => title).join('; ')}`, {
        cause,
      }),
    ),
  );

  const { groups } = await callPrometheusApi('rules');
  assert.deepEqual(
    groups[0].rules.map(({ name, health }) => [name, health]),
    alerts.map(({ alert }) => [alert, 'ok']),
  );
  assert.deepEqual(await queryValues('ALERTS{alertstate="firing"}'), []);
  assert.deepEqual(await queryValues('sum(leafmill_browser_restarts_total)'), [0]);
  t.diagnostic(`${dashboardQueries.length} dashboard queries, ${alerts.length} alerts`);
});
