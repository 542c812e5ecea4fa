import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { mkdtempDisposableSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { after, test } from 'node:test';
import { createLeafmill, LeafmillError } from '../../src/index.ts';
import { buildLinkPage, createList } from '../jobs/fixture.ts';
import { buildPageChain, groupPathsByChange, startTrackedSite } from '../jobs/tracked-site.ts';
import { startLeafmill, waitUntil } from '../support/leafmill.ts';
import { buildArticleHtml, sampleText } from '../support/site.ts';

const allowNetworks = ['127.0.0.0/8'];
const site = await startTrackedSite(buildPageChain(2));
const leafmill = await createLeafmill({ allowNetworks, concurrency: 2 });
site.gates['/held'] = new Promise(() => {});
after(() => leafmill.close().then(site.close));

test("read returns the Reader API's response", async () => {
  await using server = await startLeafmill();
  const params = { extras: ['chunks', 'links'], fields: { heading: 'h1' }, max_chars: 50 };
  const { body } = await (await server.createUser()).call('POST', '/read', { url: site.origin, ...params });
  const page = await leafmill.read(site.origin, params);
  assert.deepEqual(page, { ...body, fetched_at: page.fetched_at });
});

test('parse, map, batch and more reads than the concurrency return their results', async () => {
  assert.equal((await leafmill.parse(Buffer.from(buildArticleHtml('Rye')))).content, `# Rye\n\n${sampleText}`);
  assert.equal((await leafmill.map(new URL(site.origin))).links.length, 3);
  const results = await Array.fromAsync(leafmill.batch([`${site.origin}/1`, `${site.origin}/gone`]));
  assert.deepEqual(results.map(({ title, error }) => title ?? error.code).sort(), ['Sack I', 'fetch_failed']);
  const pages = await Promise.all(createList(12, () => leafmill.read(site.origin)));
  assert.deepEqual(new Set(pages.map(({ title }) => title)), new Set(['Home']));
});

test('a screenshot is a data URL', async () => {
  const { screenshot } = await leafmill.read(site.origin, { screenshot: 'viewport' });
  assert.match(screenshot, /^data:image\/png;base64,iVBOR/);
});

test('a failure throws a LeafmillError that names its cause', async () => {
  await assert.rejects(leafmill.read(`${site.origin}/gone`), { code: 'fetch_failed', target_status: 404 });
  await assert.rejects(leafmill.map(`${site.origin}/gone`), LeafmillError);
  await assert.rejects(leafmill.read(site.origin, { maxChars: 1 }), /Unknown parameter: maxChars/);
  await assert.rejects(leafmill.parse('text'), /Uint8Array/);
  await assert.rejects(Array.fromAsync(leafmill.crawl(site.origin, { max_pages: 0 })), { code: 'invalid_parameter' });
  await assert.rejects(createLeafmill({ concurrency: 0 }), /concurrency/);
  await using guardedLeafmill = await createLeafmill({ allowNetworks: [] });
  await assert.rejects(guardedLeafmill.read(site.origin), { code: 'invalid_url' });
});

test('a signal cancels running and queued reads, and a job', async () => {
  const controller = new AbortController();
  const { signal } = controller;
  const url = `${site.origin}/held`;
  const outcomes = Promise.allSettled([
    ...createList(3, () => leafmill.read(url, { signal })),
    Array.fromAsync(leafmill.crawl(url, { signal })),
  ]);
  await waitUntil(() => site.countRequests('/held') >= 2);
  controller.abort(new Error('Cancelled by the test'));
  assert.deepEqual(
    await outcomes,
    createList(4, () => ({ status: 'rejected', reason: signal.reason })),
  );
  assert.equal((await leafmill.read(site.origin)).title, 'Home');
});

test('closing rejects the calls in progress and later ones', async () => {
  const instance = await createLeafmill({ allowNetworks });
  const requestCount = site.countRequests('/held');
  const url = `${site.origin}/held`;
  const outcomes = Promise.allSettled([instance.read(url), Array.fromAsync(instance.batch([url]))]);
  await waitUntil(() => site.countRequests('/held') === requestCount + 2);
  await instance.close();
  for (const { reason } of await outcomes) assert.match(reason.message, /instance is closed/);
  await assert.rejects(instance.read(site.origin), /instance is closed/);
});

test('a change that the consumer did not finish is yielded again, even to a run with other options', async () => {
  await using trackedSite = await startTrackedSite(buildPageChain(1));
  using directory = mkdtempDisposableSync(join(tmpdir(), 'leafmill-test-'));
  async function crawlSite(options, shouldStop = (_result) => false) {
    await using instance = await createLeafmill({ allowNetworks, dataDirectory: directory.path });
    const results = [];
    for await (const result of instance.crawl(trackedSite.origin, { track_changes: 'docs', ...options })) {
      if (shouldStop(result)) break;
      results.push(result);
    }
    return groupPathsByChange(results);
  }
  const isChanged = ({ change }) => change === 'changed';
  await crawlSite();
  trackedSite.pages['/1'] = buildLinkPage('Rye');
  await crawlSite({}, isChanged);
  assert.deepEqual(await crawlSite(), { unchanged: ['/'], changed: ['/1'] });
  trackedSite.pages['/1'] = buildLinkPage('Oats');
  await crawlSite({}, isChanged);
  assert.deepEqual(await crawlSite({ max_pages: 50 }), { changed: ['/1'], unchanged: ['/', '/1'] });
  assert.deepEqual(await crawlSite(), { unchanged: ['/', '/1'] });
});

test('baselines are listed and deleted, and onProgress ends with the counts', async () => {
  const jobs = [];
  await Array.fromAsync(leafmill.crawl(site.origin, { track_changes: 'docs', onProgress: (job) => jobs.push(job) }));
  assert.partialDeepStrictEqual(jobs.pop(), { status: 'completed', changes: { new: 3 } });
  assert.ok(jobs.every(({ status }) => status === 'running'));
  assert.partialDeepStrictEqual(await leafmill.listBaselines(), [{ name: 'docs', page_count: 3 }]);
  assert.deepEqual([await leafmill.deleteBaseline('docs'), await leafmill.listBaselines()], [true, []]);
});

test('importing the package loads no service', () => {
  const script = `
    (await import('node:module')).registerHooks({ load: (url, context, next) => { console.log(url); return next(url, context); } });
    await import(${JSON.stringify(import.meta.resolve('../../src/index.ts'))});`;
  const loadedUrls = execFileSync(process.execPath, ['--input-type=module', '--eval', script], { encoding: 'utf8' });
  assert.match(loadedUrls, /extract\/html/);
  assert.doesNotMatch(loadedUrls, /zod|sqlite|piscina|src\/(?:gateway|server|jobs|pipeline)\//);
});
