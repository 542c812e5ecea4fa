// Runs `leafmill serve` in a cgroup with 1.5 GB of memory, and reads pages that each hold 300 MB. Verifies that the kernel
// kills no process, and that the concurrency falls and recovers. Needs root, and the memory controller of cgroup version 1.
import assert from 'node:assert/strict';
import { mkdtempDisposableSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { createReaderClient, waitUntil } from '../../test/support/leafmill.ts';
import { createAccount, startRole } from '../../test/support/processes.ts';
import { buildAppShellHtml, sampleText, startSite } from '../../test/support/site.ts';
import { createCgroup } from './cgroup.ts';

const megabyte = 2 ** 20;
const limitBytes = 1536 * megabyte;
const pageCount = 24;
const maxTabs = 8;

await using resources = new AsyncDisposableStack();
const cgroup = resources.use(createCgroup('check', limitBytes));

const buildPage = (bufferCount: number): string =>
  buildAppShellHtml(`
    self.buffers = Array.from({ length: ${bufferCount} }, () => new Uint8Array(${100 * megabyte}).fill(1));
    fetch('/data' + location.search).then(() => (app.innerHTML = '<p>${sampleText}</p>'));`);
await using site = await startSite({
  '/app': buildPage(3),
  '/huge': buildPage(49),
  '/data': { body: '{}', delayMs: 1000 },
});
const env = {
  LEAFMILL_DATA_DIR: resources.use(mkdtempDisposableSync(join(tmpdir(), 'leafmill-memory-'))).path,
  LEAFMILL_TABS: String(maxTabs),
  LEAFMILL_HOST_CONCURRENCY: String(maxTabs),
};
const key = await createAccount(env, 'memory', { concurrency: maxTabs });

const service = await cgroup.startInCgroup(() => startRole(['serve'], env));
resources.defer(async () => void (await service.stop()));
const client = createReaderClient(service.origin, key);

const gaugeValues: number[] = [];
async function sampleGauge(): Promise<number> {
  const metricsText = await (await fetch(`${service.origin}/metrics`)).text();
  const value = Number(/^leafmill_browser_desired_concurrency (\d+)/m.exec(metricsText)![1]);
  if (gaugeValues.at(-1) !== value) gaugeValues.push(value);
  await new Promise((resolve) => setTimeout(resolve, 250));
  return value;
}

await sampleGauge();
const id = await client.startJob('batch', {
  urls: Array.from({ length: pageCount }, (_, index) => `${site.origin}/app?${index}`),
});
while ((await client.getJobStatus(id)).status === 'running') await sampleGauge();
await waitUntil(async () => (await sampleGauge()) === maxTabs, 'the concurrency to recover');
const { results, credits } = await client.waitForJob(id);
const batchPeakMb = Math.round(cgroup.getPeakBytes() / megabyte);
const hugePage = await client.read(`${site.origin}/huge`);
const oomKillCount = cgroup.getOomKillCount();

console.log(`${results.length} pages, ${credits} credits, peak ${batchPeakMb} MB, ${oomKillCount} out-of-memory kills`);
console.log(`leafmill_browser_desired_concurrency: ${gaugeValues.join(' ')}`);
console.log(`A page of 4,900 MB: ${JSON.stringify(hugePage.body)}`);
assert.deepEqual(
  results.filter((result) => !result.content?.includes(sampleText)),
  [],
);
assert.deepEqual([results.length, credits, oomKillCount], [pageCount, pageCount * 2, 0]);
assert.ok(Math.min(...gaugeValues) < maxTabs, 'expected the concurrency to fall');
assert.match(JSON.stringify(hugePage.body), /memory limit of 1024 MB/);
