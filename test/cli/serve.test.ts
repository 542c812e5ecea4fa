import assert from 'node:assert/strict';
import { readdirSync, readFileSync } from 'node:fs';
import { mkdtempDisposable, readlink } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { createReaderClient, waitUntil } from '../support/leafmill.ts';
import { createAccount, startRole } from '../support/processes.ts';
import { buildArticleHtml, sampleText, buildAppShellHtml, startSite } from '../support/site.ts';

const createTempDirectory = () => mkdtempDisposable(join(tmpdir(), 'leafmill-test-'));

/** Returns the addresses on which process `pid` listens, in the hexadecimal format of /proc/net/tcp. */
async function getListeningAddresses(pid) {
  const descriptorTargets = await Promise.all(
    readdirSync(`/proc/${pid}/fd`).map((fd) => readlink(`/proc/${pid}/fd/${fd}`).catch(() => '')),
  );
  const listenState = '0A';
  return ['tcp', 'tcp6']
    .flatMap((table) => readFileSync(`/proc/net/${table}`, 'utf8').split('\n'))
    .map((row) => row.trim().split(/\s+/))
    .filter((row) => row[3] === listenState && descriptorTargets.includes(`socket:[${row[9]}]`))
    .map((row) => row[1].split(':')[0]);
}

test('the first start prints a valid API key, listens only on loopback, and drains on SIGTERM', async () => {
  await using directory = await createTempDirectory();
  await using site = await startSite({
    '/app': { body: buildAppShellHtml(`app.innerHTML = '<p>${sampleText}</p>'`), delayMs: 500 },
  });
  const env = { LEAFMILL_DATA_DIR: directory.path };
  await using firstProcess = await startRole(['serve'], env);
  const [, key] = await waitUntil(() =>
    /curl -H "Authorization: Bearer (\w+)" "http:\/\/127\.0\.0\.1:\d+\/api\/v1\/read/.exec(firstProcess.output.stdout),
  );
  assert.ok(firstProcess.output.stdout.includes(`  ${firstProcess.origin}/dashboard\n`));
  if (process.platform === 'linux')
    assert.deepEqual(new Set(await getListeningAddresses(firstProcess.child.pid)), new Set(['0100007F']));

  const pendingRead = createReaderClient(firstProcess.origin, key).read(`${site.origin}/app?private`);
  await waitUntil(() => site.countRequests('/app?private'));
  assert.equal(await firstProcess.stop(), 0);
  assert.partialDeepStrictEqual((await pendingRead).body, { content: sampleText, rendered: true });
  assert.ok(
    firstProcess
      .getLogs()
      .some(({ path, status, account }) => path === '/api/v1/read' && status === 200 && account === 'default'),
  );
  assert.ok(!firstProcess.output.stderr.includes(key) && !firstProcess.output.stderr.includes('private'));

  await using secondProcess = await startRole(['serve'], env);
  assert.partialDeepStrictEqual(await createReaderClient(secondProcess.origin, key).getAccount(), {
    credits: null,
    spent: 2,
  });
  await secondProcess.stop();
  assert.equal(secondProcess.output.stdout, '');
});

test('a job resumes after the process is killed', async () => {
  await using directory = await createTempDirectory();
  await using site = await startSite({ '/robots.txt': '', '*': { body: buildArticleHtml('Page'), delayMs: 50 } });
  const env = { LEAFMILL_DATA_DIR: directory.path, LEAFMILL_LEASE_SECONDS: '3' };
  const key = await createAccount(env, 'a', { credits: 100 });
  const urls = Array.from({ length: 60 }, (_, index) => `${site.origin}/${index}`);
  await using firstProcess = await startRole(['serve'], env);
  const id = await createReaderClient(firstProcess.origin, key).startJob('batch', { urls });
  await waitUntil(() => site.requests.length > 20);
  await firstProcess.stop('SIGKILL');

  await using secondProcess = await startRole(['serve'], env);
  const user = createReaderClient(secondProcess.origin, key);
  assert.deepEqual((await user.waitForJob(id)).results.map(({ url }) => url).sort(), urls.sort());
  assert.partialDeepStrictEqual(await user.getAccount(), { credits: 40, held: 0, running: 0 });
  await secondProcess.stop();
});
