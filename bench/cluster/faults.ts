// Injects faults during a batch job, then verifies the results, the ledger and the concurrency slots. Linux only.
import assert from 'node:assert/strict';
import { mkdtempDisposable } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { createReaderClient, waitUntil } from '../../test/support/leafmill.ts';
import { createAccount, startRole } from '../../test/support/processes.ts';
import { startRedis } from '../../test/support/redis.ts';
import { buildArticleHtml, sampleText, buildAppShellHtml, startSite } from '../../test/support/site.ts';
import { getProcessTree } from '../support/process-tree.ts';

type RoleProcess = Awaited<ReturnType<typeof startRole>>;
type FaultInjectors = Record<string, () => Promise<unknown>>;

const pageCount = 2000;
const credits = 5000;
const concurrency = 16;
const leaseSeconds = 3;
const settings = {
  LEAFMILL_LEASE_SECONDS: String(leaseSeconds),
  LEAFMILL_HOST_CONCURRENCY: String(concurrency),
  LEAFMILL_THREADS: '1',
};

/** Credits by page type. Of every 20 pages, 2 require a browser and 1 returns 404. */
const prices = { static: 1, app: 2, missing: 0 };

function getPageType(index: number): keyof typeof prices {
  if (index % 10 === 3) return 'app';
  if (index % 20 === 7) return 'missing';
  return 'static';
}

await using site = await startSite({
  '/static': { body: buildArticleHtml('Static'), delayMs: 100 },
  '/app': buildAppShellHtml(`setTimeout(() => (app.innerHTML = '<p>${sampleText}</p>'), 200)`),
  '/hang': { delayMs: 60_000 },
});
const urls = Array.from({ length: pageCount }, (_, index) => `${site.origin}/${getPageType(index)}?${index}`);

/** Starts, kills and suspends role processes by name. */
class ProcessSupervisor implements AsyncDisposable {
  readonly roles: Record<string, RoleProcess> = {};
  readonly env: Record<string, string>;

  constructor(env: Record<string, string>) {
    this.env = { ...settings, ...env };
  }

  async start(name: string): Promise<void> {
    this.roles[name] = await startRole(name.replace(/ \d$/, '').split(' '), this.env);
  }

  async killAndRestart(name: string): Promise<void> {
    await this.roles[name]!.stop('SIGKILL');
    await this.start(name);
  }

  async killChromium(name: string): Promise<void> {
    const chromiumProcesses = getProcessTree(this.roles[name]!.child.pid!).filter((stat) =>
      /chrom|headless/.test(stat.name),
    );
    assert.ok(chromiumProcesses.length > 0);
    for (const { pid } of chromiumProcesses) await Promise.try(() => process.kill(pid, 'SIGKILL')).catch(() => {});
  }

  async suspendUntilLeasesExpire(name: string): Promise<void> {
    this.roles[name]!.child.kill('SIGSTOP');
    await sleep(leaseSeconds * 2000);
    this.roles[name]!.child.kill('SIGCONT');
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await Promise.all(Object.values(this.roles).map((role) => role.stop()));
  }
}

async function runFaultScenario(
  supervisor: ProcessSupervisor,
  roleNames: string[],
  faults: FaultInjectors,
): Promise<void> {
  const key = await createAccount(supervisor.env, 'faults', { credits, concurrency });
  await Promise.all(roleNames.map((name) => supervisor.start(name)));
  const createClient = (): ReturnType<typeof createReaderClient> =>
    createReaderClient(supervisor.roles[roleNames[0]!]!.origin, key);
  const id = await createClient().startJob('batch', { urls });
  for (const [index, [description, injectFault]] of Object.entries(faults).entries()) {
    const pageThreshold = ((index + 1) * pageCount * 0.6) / Object.keys(faults).length;
    const job = await waitUntil(
      async () => {
        const jobStatus = await createClient().getJobStatus(id);
        return jobStatus.completed >= pageThreshold ? jobStatus : undefined;
      },
      description,
      300_000,
    );
    assert.equal(job.status, 'running', `the job ended before the fault "${description}" was injected`);
    console.log(`  at page ${job.completed}: ${description}`);
    await injectFault();
  }
  await waitUntil(
    async () => (await createClient().getJobStatus(id)).status === 'completed',
    'the job to complete',
    300_000,
  );

  const { results, ...job } = await createClient().waitForJob(id);
  const expected = urls.map((url, index) => `${url} ${prices[getPageType(index)]}`);
  assert.deepEqual(
    results.map((result) => `${result.url} ${result.credits}`).sort(),
    expected.sort(),
    'expected exactly one result per URL, with the price of its page type',
  );
  assert.ok(results.every((result) => result.content?.includes(sampleText) ?? result.error.target_status === 404));
  const spentCredits = results.reduce((sum, result) => sum + result.credits, 0);
  assert.equal(job.credits, spentCredits);
  assert.partialDeepStrictEqual(await createClient().getAccount(), {
    credits: credits - spentCredits,
    spent: spentCredits,
    held: 0,
    running: 0,
  });

  // A leaked account slot or host slot would prevent one of these reads from starting.
  const initialRequestCount = site.countRequests('/hang');
  const probes = Array.from({ length: concurrency }, () => createClient().read(`${site.origin}/hang`, { timeout: 3 }));
  await Promise.all(probes);
  assert.equal(
    site.countRequests('/hang') - initialRequestCount,
    concurrency,
    `expected ${concurrency} concurrent requests; fewer indicates a leaked slot`,
  );
  console.log(
    `  ${results.length} results, no duplicates; ${spentCredits} credits, equal to the ledger; no leaked slots`,
  );
}

{
  console.log('2 gateways and 3 workers on Redis');
  await using redis = await startRedis('--appendonly', 'yes');
  await using supervisor = new ProcessSupervisor({ REDIS_URL: redis.url, LEAFMILL_SECRET: 'faults' });
  await runFaultScenario(
    supervisor,
    ['gateway 1', 'gateway 2', 'worker static 1', 'worker static 2', 'worker browser'],
    {
      'SIGKILL a static worker': () => supervisor.killAndRestart('worker static 1'),
      'SIGKILL Chromium': () => supervisor.killChromium('worker browser'),
      'SIGKILL the gateway that accepted the job': () => supervisor.killAndRestart('gateway 1'),
      'SIGSTOP a static worker until its leases expire': () => supervisor.suspendUntilLeasesExpire('worker static 2'),
      'SIGKILL the browser worker': () => supervisor.killAndRestart('worker browser'),
      'SIGKILL Redis': () => redis.kill().then(() => sleep(1000).then(redis.start)),
      'SIGSTOP the browser worker until its leases expire': () => supervisor.suspendUntilLeasesExpire('worker browser'),
    },
  );
}
{
  console.log('leafmill serve on the embedded store');
  await using directory = await mkdtempDisposable(join(tmpdir(), 'leafmill-faults-'));
  await using supervisor = new ProcessSupervisor({ LEAFMILL_DATA_DIR: directory.path });
  await runFaultScenario(supervisor, ['serve'], {
    'SIGKILL the process': () => supervisor.killAndRestart('serve'),
    'SIGKILL Chromium': () => supervisor.killChromium('serve'),
    'SIGSTOP the process until its leases expire': () => supervisor.suspendUntilLeasesExpire('serve'),
    'SIGKILL the process again': () => supervisor.killAndRestart('serve'),
  });
}
