// Runs each role in a cgroup with its memory limit from `k8s/`. For a minute, some accounts send slow uploads, stall
// downloads, and batch large pages, large renders and documents. Verifies that each role stays under 80% of its limit,
// and that another account's reads succeed. Needs root, and the memory controller of cgroup version 1. An argument sets
// the duration in seconds.
import assert from 'node:assert/strict';
import { randomBytes } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { request } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import PdfDocument from 'pdfkit';
import { parse as parseYaml } from 'yaml';
import { createReaderClient } from '../../test/support/leafmill.ts';
import { createAccount, startRole } from '../../test/support/processes.ts';
import { startRedis } from '../../test/support/redis.ts';
import { buildAppShellHtml, buildArticleHtml, sampleText, startSite } from '../../test/support/site.ts';
import { createCgroup } from './cgroup.ts';

const durationMs = Number(process.argv[2] ?? 60) * 1000;
const megabyte = 2 ** 20;
const chartValues = parseYaml(readFileSync(new URL('../../k8s/values.yaml', import.meta.url), 'utf8'));
const getLimitBytes = (name: string): number =>
  Number(/^(\d+)Gi$/.exec(chartValues[name].resources.limits.memory)![1]) * 2 ** 30;

function buildLargeHtml(byteCount: number): Buffer {
  const paragraph = `<p>${sampleText} <a href="/ledger">The <b>ledger</b></a> lists them.</p>\n`;
  return Buffer.from(buildArticleHtml('Large', paragraph.repeat(byteCount / paragraph.length)));
}

function buildPdf(pageCount: number): Promise<Buffer> {
  const document = new PdfDocument({ compress: false });
  for (let index = 0; index < pageCount; index++) document.text(`${index} ${sampleText} `.repeat(12)).addPage();
  document.end();
  return buffer(document);
}

const largeHtml = buildLargeHtml(45e6);
const appScript = `app.innerHTML = '<p>${sampleText}</p>';`;
const htmlHeaders = { 'content-type': 'text/html' };
await using resources = new AsyncDisposableStack();
const site = resources.use(
  await startSite({
    '/small': buildArticleHtml('Small'),
    '/medium': { body: buildLargeHtml(1.5e6) },
    '/app': buildAppShellHtml(appScript),
    '/result': { headers: { 'content-type': 'text/plain' }, body: `${sampleText}\n`.repeat(20e6 / sampleText.length) },
    '/declared': { headers: { ...htmlHeaders, 'content-length': largeHtml.length }, body: largeHtml },
    '/chunked': { body: largeHtml },
    '/gzip': { headers: { ...htmlHeaders, 'content-encoding': 'gzip' }, body: gzipSync(largeHtml) },
    '/large-app': { body: Buffer.from(buildAppShellHtml(`${appScript} // ${randomBytes(9e6).toString('base64')}`)) },
    '/pdf': { headers: { 'content-type': 'application/pdf' }, body: await buildPdf(400) },
    '/scan': {
      headers: { 'content-type': 'image/png' },
      body: readFileSync(new URL('../../test/extract/office-files/spa.png', import.meta.url)),
    },
  }),
);

const cgroups = new Map(
  ['redis', 'gateway', 'static', 'browser'].map((name) => [
    name,
    resources.use(createCgroup(name, getLimitBytes(name))),
  ]),
);
const redis = resources.use(await cgroups.get('redis')!.startInCgroup(() => startRedis()));
const env = {
  REDIS_URL: redis.url,
  LEAFMILL_THREADS: String(chartValues.env.LEAFMILL_THREADS),
  LEAFMILL_TABS: String(chartValues.env.LEAFMILL_TABS),
  // One host stands for many, so that only the memory budget limits the large pages.
  LEAFMILL_HOST_CONCURRENCY: '500',
};
const gateway = resources.use(await cgroups.get('gateway')!.startInCgroup(() => startRole(['gateway'], env)));
for (const name of ['static', 'browser']) {
  const worker = await cgroups.get(name)!.startInCgroup(() => startRole(['worker', name], env));
  resources.use(worker);
}

type Client = ReturnType<typeof createReaderClient>;
const createClient = async (name: string, concurrency: number): Promise<Client> =>
  createReaderClient(gateway.origin, await createAccount(env, name, { concurrency }));
const [uploader, downloader, batcher, renderer, converter, reader] = await Promise.all([
  createClient('uploader', 2),
  createClient('downloader', 10),
  createClient('batcher', 50),
  createClient('renderer', 10),
  createClient('converter', 10),
  createClient('reader', 10),
]);
const resultJob = await downloader.runJob('batch', { urls: [`${site.origin}/result`] });
assert.ok(resultJob.results[0].content.length > 19e6);

const endSignal = AbortSignal.timeout(durationMs);
function openRequest({ key }: Client, method: string, path: string, headers = {}): ReturnType<typeof request> {
  const options = { method, agent: false, signal: endSignal, headers: { authorization: `Bearer ${key}`, ...headers } };
  // With a `response` listener that never reads, the download stalls.
  return request(gateway.origin + path, options)
    .on('error', () => {})
    .on('response', (response) => response.on('error', () => {}));
}
const listUrls = (paths: string[], count: number): string[] =>
  Array.from({ length: count }, (_, index) => `${site.origin}${paths[index % paths.length]}?${index}`);

for (let index = 0; index < 25; index++) {
  const upload = openRequest(uploader, 'POST', '/api/v1/parse', { ...htmlHeaders, 'content-length': largeHtml.length });
  // Every fifth upload completes, and the others stall before their last byte.
  upload.write(index % 5 === 0 ? largeHtml : largeHtml.subarray(0, -1));
}
for (let index = 0; index < 50; index++)
  openRequest(downloader, 'GET', `${index % 2 ? '/api/v1/jobs' : '/v2/batch/scrape'}/${resultJob.id}`).end();
for (const url of listUrls(['/gzip', '/pdf', '/scan'], 9))
  openRequest(converter, 'GET', `/api/v1/read?url=${encodeURIComponent(url)}`).end();
const jobs = [
  ['45 MB pages', batcher, listUrls(['/declared', '/chunked', '/gzip'], 90)],
  ['12 MB renders', renderer, listUrls(['/large-app'], 60)],
  ['documents', converter, listUrls(['/pdf', '/scan'], 60)],
] as const;
const jobIds = await Promise.all(jobs.map(([, client, urls]) => client.startJob('batch', { urls, timeout: 60 })));

/** Returns the result of a batch of `url`, or the body of the first error response. */
async function readInBatch(url: string): Promise<{ content?: string; error?: object }> {
  const { body: job } = await reader.call('POST', '/batch', { urls: [url] });
  if (job.error) return job;
  for (;;) {
    const { body } = await reader.call('GET', `/jobs/${job.id}`);
    if (body.error || body.results.length > 0) return body.results?.[0] ?? body;
    await sleep(100);
  }
}

const readerFailures: string[] = [];
let readCount = 0;
const maxMsByPath: Record<string, number> = {};
for (; !endSignal.aborted; readCount++) {
  const startedAt = performance.now();
  const url = `${site.origin}${['/small', '/app', '/small', '/medium', '/small'][readCount % 5]}?${readCount}`;
  const result = readCount % 2 ? await readInBatch(url) : (await reader.read(url)).body;
  if (!result.content?.includes(sampleText)) readerFailures.push(`${url}: ${JSON.stringify(result.error)}`);
  const { pathname } = new URL(url);
  maxMsByPath[pathname] = Math.max(maxMsByPath[pathname] ?? 0, Math.round(performance.now() - startedAt));
  await sleep(200);
}

for (const [index, [name, client]] of jobs.entries()) {
  const { results, ...job } = (await client.call('GET', `/jobs/${jobIds[index]}?filter=failed`)).body;
  console.log(`${name}: ${job.completed} completed, ${results.length} failed`, results[0]?.error.message ?? '');
}
console.log(`The other account: ${readCount} reads, ${readerFailures.length} failed. Slowest, in ms:`, maxMsByPath);
const overloadedRoles = [...cgroups].filter(([name, cgroup]) => {
  const fraction = cgroup.getPeakBytes() / getLimitBytes(name);
  console.log(
    `${name}: peak ${Math.round(cgroup.getPeakBytes() / megabyte)} MB, ${Math.round(fraction * 100)}% of its limit`,
  );
  return fraction >= 0.8 || cgroup.getOomKillCount() > 0;
});
assert.deepEqual([overloadedRoles.map(([name]) => name), readerFailures], [[], []]);
