// Measures batch throughput at 10,000 and 100,000 URLs, and the latency that a large job adds for other requests.
// Linux only. The optional argument, `redis` or `sqlite`, selects one store.
import assert from 'node:assert/strict';
import { mkdtempDisposable } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { Redis } from 'ioredis';
import { createReaderClient } from '../../test/support/leafmill.ts';
import { createAccount, startRole } from '../../test/support/processes.ts';
import { startRedis } from '../../test/support/redis.ts';
import { buildArticleHtml, startSite } from '../../test/support/site.ts';
import { getProcessTree } from '../support/process-tree.ts';
import { computeMedian, measureDurationMs } from '../support/statistics.ts';

type ReaderClient = ReturnType<typeof createReaderClient>;

const servePage = (req, res): void => res.end(buildArticleHtml(req.url));
await using largeJobSite = await startSite({ '/robots.txt': '', '*': servePage });
await using smallJobSite = await startSite(
  { '/robots.txt': '', '*': { body: buildArticleHtml('Small'), delayMs: 50 } },
  { host: '127.0.0.2' },
);
const buildUrls = (origin: string, count: number): string[] =>
  Array.from({ length: count }, (_, index) => `${origin}/page/${index}`);

async function measureSmallBatchMs(client: ReaderClient): Promise<number> {
  const durationsMs = [];
  for (let round = 0; round < 7; round++)
    durationsMs.push(
      await measureDurationMs(() => client.runJob('batch', { urls: buildUrls(smallJobSite.origin, 10) })),
    );
  return computeMedian(durationsMs);
}

async function measureScaling(env: Record<string, string>, roles: string[][], redis?: Redis): Promise<void> {
  const keys = [
    await createAccount(env, 'owner', { credits: 1e6, concurrency: 16 }),
    await createAccount(env, 'other'),
  ];
  await using stack = new AsyncDisposableStack();
  const processes = (await Promise.all(roles.map((args) => startRole(args, env)))).map((role) => stack.use(role));
  const [ownerClient, otherClient] = keys.map((key) => createReaderClient(processes[0]!.origin, key)) as [
    ReaderClient,
    ReaderClient,
  ];
  const getRedisInfoField = async (field: string): Promise<number> =>
    Number(new RegExp(`^${field}:(\\d+)`, 'm').exec((await redis?.info()) ?? '')?.[1]);
  const getResidentMb = (): number =>
    processes.reduce((sum, { child }) => sum + getProcessTree(child.pid!)[0]!.residentMb, 0);
  await ownerClient.runJob('batch', { urls: buildUrls(largeJobSite.origin, 2000) });

  for (const urlCount of [10_000, 100_000]) {
    const initialBytes = await getRedisInfoField('used_memory');
    const initialCommandCount = await getRedisInfoField('total_commands_processed');
    const startedAt = performance.now();
    const id = await ownerClient.startJob('batch', { urls: buildUrls(largeJobSite.origin, urlCount) });
    const waitingBytes = (await getRedisInfoField('used_memory')) - initialBytes;
    const statusDurationsMs: number[] = [];
    const memorySamplesMb: number[] = [];
    let job;
    do {
      await sleep(100);
      const requestedAt = performance.now();
      job = await ownerClient.getJobStatus(id);
      statusDurationsMs.push(performance.now() - requestedAt);
      memorySamplesMb.push(getResidentMb());
      largeJobSite.requests.length = 0;
    } while (job.status === 'running');
    assert.equal(job.completed, urlCount);
    const seconds = (performance.now() - startedAt) / 1000;
    const quarterLength = Math.ceil(memorySamplesMb.length / 4);
    console.log({
      urls: urlCount,
      seconds: seconds.toFixed(1),
      'pages/s': Math.round(urlCount / seconds),
      'MB, first and last quarter': [memorySamplesMb.slice(0, quarterLength), memorySamplesMb.slice(-quarterLength)]
        .map((samples) => Math.round(computeMedian(samples)))
        .join(', '),
      'status ms': computeMedian(statusDurationsMs).toFixed(1),
      ...(redis && {
        'Redis bytes per page: waiting, done': [waitingBytes, (await getRedisInfoField('used_memory')) - initialBytes]
          .map((total) => Math.round(total / urlCount))
          .join(', '),
        'commands per page': Math.round(
          ((await getRedisInfoField('total_commands_processed')) - initialCommandCount) / urlCount,
        ),
      }),
    });
  }

  const baselineMs = await measureSmallBatchMs(otherClient);
  const id = await ownerClient.startJob('batch', { urls: buildUrls(largeJobSite.origin, 100_000) });
  const underLoadMs = await measureSmallBatchMs(otherClient);
  const responses = [];
  for (let round = 0; round < 25; round++)
    responses.push(...(await Promise.all(buildUrls(largeJobSite.origin, 4).map((url) => ownerClient.read(url)))));
  assert.equal((await ownerClient.call('DELETE', `/jobs/${id}`)).body.status, 'cancelled');
  console.log(
    `Another account's 10 pages: ${Math.round(baselineMs)} ms alone, ${Math.round(underLoadMs)} ms beside 100,000 (${(underLoadMs / baselineMs).toFixed(2)}x).`,
  );
  console.log(
    `The owner's single reads beside its job: ${responses.filter(({ status }) => status === 200).length} of ${responses.length} answered 200.\n`,
  );
}

const settings = { LEAFMILL_HOST_CONCURRENCY: '16', LEAFMILL_THREADS: '1' };
const selectedStore = process.argv[2];
if (selectedStore !== 'sqlite') {
  console.log('A gateway and a static worker on Redis (AOF on)');
  await using server = await startRedis('--appendonly', 'yes');
  const redis = new Redis(server.url);
  await measureScaling({ ...settings, REDIS_URL: server.url }, [['gateway'], ['worker', 'static']], redis).finally(() =>
    redis.disconnect(),
  );
}
if (selectedStore !== 'redis') {
  console.log('leafmill serve on the embedded store');
  await using directory = await mkdtempDisposable(join(tmpdir(), 'leafmill-scale-'));
  await measureScaling({ ...settings, LEAFMILL_DATA_DIR: directory.path }, [['serve']]);
}
