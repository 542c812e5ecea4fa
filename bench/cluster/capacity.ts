// Measures the CPU time per job page of Redis, a gateway and a static worker, and from it the page rate at which one Redis
// primary saturates. Linux only. The optional argument is the number of pages per scenario.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { Redis } from 'ioredis';
import { createReaderClient } from '../../test/support/leafmill.ts';
import { createAccount, startRole } from '../../test/support/processes.ts';
import { startRedis } from '../../test/support/redis.ts';
import { buildArticleHtml, startSite } from '../../test/support/site.ts';
import { getProcessTree } from '../support/process-tree.ts';

const pageCount = Number(process.argv[2] ?? 10_000);
const workerConcurrency = 16;
const hostCount = 4;
/** Longer than the worker needs for `workerConcurrency` pages, so that it is idle while it waits for the site. */
const slowSiteDelayMs = 50;

await using resources = new AsyncDisposableStack();
const server = resources.use(await startRedis('--appendonly', 'yes', '--auto-aof-rewrite-percentage', '0'));
const redis = resources.adopt(new Redis(server.url), (client) => client.disconnect());
const routes = {
  '/robots.txt': '',
  '/fast': buildArticleHtml('Fast'),
  '/slow': { body: buildArticleHtml('Slow'), delayMs: slowSiteDelayMs },
};
const origins: string[] = [];
for (let index = 1; index <= hostCount; index++)
  origins.push(resources.use(await startSite(routes, { host: `127.0.0.${index}` })).origin);

const env = {
  REDIS_URL: server.url,
  LEAFMILL_THREADS: '1',
  LEAFMILL_WORKER_PAGES: String(workerConcurrency),
  LEAFMILL_HOST_CONCURRENCY: String(2 * workerConcurrency),
};
const [largeAccountKey, smallAccountKey, gateway, worker] = await Promise.all([
  createAccount(env, 'large', { credits: 1e7, concurrency: 2 * workerConcurrency }),
  createAccount(env, 'small', { credits: 1e7, concurrency: workerConcurrency / 2 }),
  startRole(['gateway'], env).then((role) => resources.use(role)),
  startRole(['worker', 'static'], env).then((role) => resources.use(role)),
]);

async function readCounters() {
  const info = await redis.info();
  const getField = (name: string): number => Number(new RegExp(`^${name}:(.*)`, 'm').exec(info)![1]);
  const getCpuMs = ({ child }: typeof gateway): number => getProcessTree(child.pid!)[0]!.cpuMs;
  return {
    commandCount: getField('total_commands_processed'),
    // Redis runs every command on its main thread, so that thread's time bounds the page rate.
    redisMs: 1000 * (getField('used_cpu_user_main_thread') + getField('used_cpu_sys_main_thread')),
    gatewayMs: getCpuMs(gateway),
    workerMs: getCpuMs(worker),
  };
}

/** Submits a batch, polls its status every second and downloads its results. Returns the costs per page. */
async function measureBatch(key: string, baseUrls: string[]) {
  const client = createReaderClient(gateway.origin, key);
  const urls = Array.from({ length: pageCount }, (_, index) => `${baseUrls[index % baseUrls.length]}?${index}`);
  const initialCounters = await readCounters();
  const id = await client.startJob('batch', { urls });
  while ((await client.getJobStatus(id)).status === 'running') await sleep(1000);
  const job = await client.waitForJob(id);
  const finalCounters = await readCounters();
  assert.deepEqual([job.completed, job.results.length], [pageCount, pageCount]);
  const computePerPage = (name: keyof typeof finalCounters): number =>
    (finalCounters[name] - initialCounters[name]) / pageCount;
  return {
    'Redis commands': Number(computePerPage('commandCount').toFixed(1)),
    'Redis µs': Math.round(1000 * computePerPage('redisMs')),
    'gateway µs': Math.round(1000 * computePerPage('gatewayMs')),
    'worker µs': Math.round(1000 * computePerPage('workerMs')),
    'pages/s that saturate Redis': Math.round(1000 / computePerPage('redisMs')),
  };
}

const fastUrls = origins.map((origin) => `${origin}/fast`);
// The first batch warms up the JIT compiler.
await measureBatch(largeAccountKey, fastUrls);
console.log(`Per page of a batch of ${pageCount} small pages, with appendonly:`);
console.table({
  'one host': await measureBatch(largeAccountKey, fastUrls.slice(0, 1)),
  [`${hostCount} hosts`]: await measureBatch(largeAccountKey, fastUrls),
  'one host, account at its concurrency limit': await measureBatch(smallAccountKey, [`${origins[0]}/slow`]),
});
