import assert from 'node:assert/strict';
import { readFileSync, readlinkSync } from 'node:fs';
import { after, test } from 'node:test';
import { getProcessTree } from '../../bench/support/process-tree.ts';
import { waitUntil } from '../support/leafmill.ts';
import { buildArticleHtml, sampleText, buildAppShellHtml, startSite } from '../support/site.ts';
import { startCluster } from './cluster.ts';
import { alerts, dashboardQueries, readText, roles, scalerQuery } from './manifests.ts';

const cluster = await startCluster();
after(() => cluster[Symbol.asyncDispose]());
const startPods = () => Promise.all(roles.map((role) => cluster.startPod(role)));
let pods = await startPods();

const appHtml = buildAppShellHtml(
  `fetch(location.pathname + '/text').then((r) => r.text()).then((text) => (app.innerHTML = text))`,
);

test('the browser worker renders as a non-root user with the sandbox enabled', async () => {
  const [gateway, , browser] = pods;
  await using site = await startSite({ '/app': appHtml, '/app/text': `<p>${sampleText}</p>` });
  assert.partialDeepStrictEqual((await cluster.createClient(gateway).read(`${site.origin}/app`)).body, {
    content: sampleText,
    rendered: true,
  });

  const inspectProcess = ({ pid }) => {
    try {
      const status = readFileSync(`/proc/${pid}/status`, 'utf8');
      return {
        command: readFileSync(`/proc/${pid}/cmdline`, 'utf8'),
        uid: Number(/^Uid:\s+(\d+)/m.exec(status)[1]),
        seccompFilterCount: Number(/^Seccomp_filters:\s+(\d+)/m.exec(status)[1]),
        namespaces: ['user', 'pid', 'net'].map((kind) => readlinkSync(`/proc/${pid}/ns/${kind}`)),
      };
    } catch {
      // The process exited after the process tree was listed.
      return [];
    }
  };
  const worker = inspectProcess(browser);
  const renderers = await waitUntil(() => {
    const candidates = getProcessTree(browser.pid)
      .flatMap(inspectProcess)
      .filter(({ command }) => command.includes('--type=renderer'));
    const areSandboxed =
      candidates.length > 0 &&
      candidates.every(({ seccompFilterCount }) => seccompFilterCount > worker.seccompFilterCount);
    return areSandboxed ? candidates : undefined;
  }, 'each renderer to have an additional seccomp filter');
  for (const { uid, namespaces } of renderers) {
    assert.notEqual(uid, 0);
    assert.ok(new Set(namespaces).isDisjointFrom(new Set(worker.namespaces)));
  }
});

test('the exported metrics match the queries and docs/operations.md, and no label value is an identifier', async () => {
  const metricsText = (await Promise.all(pods.map((pod) => pod.fetchMetrics()))).join('\n');
  const extractMetricNames = (source) =>
    new Set(source.match(/\bleafmill_\w+/g).map((name) => name.replace(/_(bucket|sum|count)$/, '')));
  const queries = [scalerQuery, ...[...alerts, ...dashboardQueries].map(({ expr }) => expr)];
  assert.deepEqual(extractMetricNames(queries.join(' ')), extractMetricNames(metricsText));
  assert.deepEqual(extractMetricNames(readText('docs/operations.md')), extractMetricNames(metricsText));
  for (const [, value] of metricsText
    .match(/^leafmill_.*/gm)
    .join('')
    .matchAll(/(?<!\ble)="([^"]*)"/g))
    assert.match(value, /^[a-z_]+$/);
});

test('simultaneous SIGTERM to all roles under load neither loses nor duplicates a page', async () => {
  const { promise: shutdownStarted, resolve: releaseResponses } = Promise.withResolvers();
  const createDeferredRoute = (body) => (req, res) =>
    void shutdownStarted.then(() => res.setHeader('content-type', 'text/html').end(body));
  const routes = {
    '/robots.txt': '',
    '*': (req, res) => {
      if (req.url.endsWith('/text')) createDeferredRoute(`<p>${sampleText}</p>`)(req, res);
      else if (req.url.startsWith('/app')) res.setHeader('content-type', 'text/html').end(appHtml);
      else createDeferredRoute(buildArticleHtml(req.url))(req, res);
    },
  };
  await using staticSite = await startSite(routes);
  await using appSite = await startSite(routes);
  await using singleReadSite = await startSite(routes);
  const buildUrls = (site, path, length) => Array.from({ length }, (_, index) => `${site.origin}/${path}${index}`);
  const initialClient = cluster.createClient(pods[0]);
  const { credits } = await initialClient.getAccount();
  const isRendering = (site) => site.requests.some(({ url }) => url.endsWith('/text'));

  const reads = [...buildUrls(singleReadSite, 'page', 3), ...buildUrls(singleReadSite, 'app', 1)].map((url) =>
    initialClient.read(url, { timeout: 60 }),
  );
  await waitUntil(() => isRendering(singleReadSite) && singleReadSite.requests.length === 6);
  const id = await initialClient.startJob('batch', {
    urls: [...buildUrls(staticSite, 'page', 30), ...buildUrls(appSite, 'app', 12)],
    timeout: 60,
  });
  await waitUntil(() => staticSite.countRequests('/page0') && isRendering(appSite));

  const exitCodes = pods.map((pod) => pod.terminate());
  await waitUntil(() => pods.every((pod) => pod.getLog().includes('Shutting down')));
  const readinessResults = await Promise.all(pods.map((pod) => pod.runProbe('readinessProbe')));
  releaseResponses();
  const terminatedPods = pods;
  pods = await startPods();

  assert.deepEqual(readinessResults, [false, false, false]);
  assert.deepEqual(await Promise.all(exitCodes), [0, 0, 0]);
  for (const pod of terminatedPods) assert.match(pod.getLog(), /"Stopped"/);
  const client = cluster.createClient(pods[0]);
  const { results } = await client.waitForJob(id);
  const pages = [...results, ...(await Promise.all(reads)).map(({ body }) => body)];
  assert.equal(pages.filter(({ content }) => content?.includes(sampleText)).length, 46, JSON.stringify(pages));
  for (const site of [staticSite, appSite, singleReadSite]) {
    assert.deepEqual(
      site.requests.filter(({ url }) => url !== '/robots.txt' && site.countRequests(url) > 1),
      [],
    );
  }
  assert.equal(credits - (await client.getAccount()).credits, 33 + 13 * 2);
});

test('during a Redis outage only workers fail readiness, and the gateway responds with overloaded', async (t) => {
  assert.match(await pods[0].fetchMetrics(), /^leafmill_store_up 1$.*^leafmill_store_has_room 1$/ms);
  await cluster.redis.stop();
  t.after(async () => {
    await cluster.redis.start();
    for (const pod of pods) await waitUntil(() => pod.runProbe('readinessProbe'));
  });
  assert.deepEqual(await Promise.all(pods.map((pod) => pod.runProbe('readinessProbe'))), [true, false, false]);
  assert.deepEqual(await Promise.all(pods.map((pod) => pod.runProbe('livenessProbe'))), [true, true, true]);
  await using site = await startSite({ '/': buildArticleHtml('Mill') });
  assert.equal((await cluster.createClient(pods[0]).read(site.origin)).body.error.code, 'overloaded');
  assert.match(await pods[0].fetchMetrics(), /^leafmill_store_up 0$.*^leafmill_store_has_room 0$/ms);
  assert.doesNotMatch(await pods[0].fetchMetrics(), /^leafmill_queue_/m);
});
