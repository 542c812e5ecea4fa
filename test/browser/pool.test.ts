import assert from 'node:assert/strict';
import { execFile, execFileSync } from 'node:child_process';
import { mkdtempDisposableSync, readdirSync, readFileSync, readlinkSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { test } from 'node:test';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { ensureChromium, findChromium } from '../../src/browser/chromium/install.ts';
import { buildArticleHtml, buildAppShellHtml, startSite } from '../support/site.ts';
import { DevToolsPipe } from '../../src/browser/cdp/pipe.ts';
import { spawnBrowser } from '../../src/browser/spawn.ts';
import { createCdpTarget } from '../../src/browser/chromium/targets.ts';
import { waitUntil } from '../support/leafmill.ts';
import { errorOnlyLogger, insertContentScript, neverRespond, startPool } from './fixture.ts';

const linuxOnly = { skip: process.platform !== 'linux' };

/** Returns the Chromium processes that are descendants of this process. */
function listChromiumProcesses() {
  const processRows = execFileSync('ps', ['-axww', '-o', 'pid=,ppid=,args='], { encoding: 'utf8' })
    .trim()
    .split('\n')
    .map((line) => /(\d+) +(\d+) (.*)/.exec(line).slice(1));
  const listDescendants = (parentPid) =>
    processRows.filter(([, ppid]) => ppid === parentPid).flatMap((row) => [row, ...listDescendants(row[0])]);
  return listDescendants(String(process.pid))
    .filter(([, , args]) => /chrom/i.test(args) && !args.startsWith('/bin/sh'))
    .map(([pid, , args]) => ({ pid: Number(pid), type: /--type=(\S+)/.exec(args)?.[1] ?? 'browser' }));
}

function killProcesses(type, signal = 'SIGKILL') {
  for (const { pid } of listChromiumProcesses().filter((entry) => entry.type === type)) process.kill(pid, signal);
}

function waitForRequest(site, url) {
  return new Promise((resolve) => site.server.on('request', (request) => request.url === url && resolve()));
}

test('a hung page does not block other renders, and its tab is released', async () => {
  await using browser = await startPool({ maxTabs: 2 });
  await using site = await startSite({
    '/hung': buildAppShellHtml(`fetch('/hanging'); setTimeout(() => { for (;;); })`),
    '/': buildAppShellHtml(insertContentScript),
  });
  for (let round = 0; round < 3; round++) {
    const controller = new AbortController();
    const requestPromise = waitForRequest(site, '/hanging');
    const hungRender = browser.renderUrl(`${site.origin}/hung`, { signal: controller.signal });
    await requestPromise;
    assert.match(await browser.renderHtml(`${site.origin}/`), /grinds rye/);
    controller.abort();
    assert.equal((await hungRender).failure.code, 'fetch_timeout');
  }
  const hasExtraRenderers = () => listChromiumProcesses().filter(({ type }) => type === 'renderer').length > 2;
  for (let attempt = 0; attempt < 100 && hasExtraRenderers(); attempt++) await sleep(200);
  assert.ok(!hasExtraRenderers(), 'only the spare tab and the idle tab have a renderer process');
});

test('a renderer crash fails its render, and the next render succeeds', async () => {
  await using browser = await startPool();
  await using site = await startSite({
    '/waits': buildAppShellHtml(`fetch('/hang')`),
    '/hang': neverRespond,
    '/': buildAppShellHtml(insertContentScript),
  });
  const requestPromise = waitForRequest(site, '/hang');
  const resultPromise = browser.renderUrl(`${site.origin}/waits`);
  await requestPromise;
  killProcesses('renderer');
  assert.equal((await resultPromise).failure.code, 'fetch_failed');
  assert.match(await browser.renderHtml(`${site.origin}/`), /grinds rye/);
  killProcesses('renderer');
  assert.match(await browser.renderHtml(`${site.origin}/`), /grinds rye/);
});

test('when Chromium exits, busy or idle, the render runs in a new instance', async () => {
  const reasons = [];
  await using browser = await startPool({ onRetire: (reason) => reasons.push(reason) });
  await using site = await startSite({
    '/': buildAppShellHtml(`fetch('/data').then(() => { ${insertContentScript} })`),
    '/data': neverRespond,
  });
  const requestPromise = waitForRequest(site, '/data');
  const htmlPromise = browser.renderHtml(`${site.origin}/`);
  await requestPromise;
  site.routes['/data'] = '{}';
  killProcesses('browser');
  assert.match(await htmlPromise, /grinds rye/);
  killProcesses('browser');
  assert.match(await browser.renderHtml(`${site.origin}/`), /grinds rye/);
  assert.deepEqual(reasons, ['crash', 'crash']);
  assert.equal(browser.source.releaseReasons[0], 'browser_failure');
  assert.ok(browser.pool.isReady());
  assert.ok((await browser.pool.getMemoryBytes()) > 10_000_000);
});

test('a hung Chromium is restarted, and its render is retried', async () => {
  const reasons = [];
  await using browser = await startPool({ hangTimeoutMs: 5000, onRetire: (reason) => reasons.push(reason) });
  await using site = await startSite({
    '/': buildAppShellHtml(`fetch('/data').then(() => { ${insertContentScript} })`),
    '/data': neverRespond,
  });
  const requestPromise = waitForRequest(site, '/data');
  const htmlPromise = browser.renderHtml(`${site.origin}/`, { timeoutMs: 60_000 });
  await requestPromise;
  site.routes['/data'] = '{}';
  killProcesses('browser', 'SIGSTOP');
  assert.match(await htmlPromise, /grinds rye/);
  await sleep(7000);
  assert.deepEqual(reasons, ['hang'], 'a responsive Chromium is not restarted');
});

test('close waits for the active renders, and leaves the others in the queue', async () => {
  const response = Promise.withResolvers();
  await using site = await startSite({
    '/': buildAppShellHtml(`fetch('/data').then(() => { ${insertContentScript} })`),
    '/data': (_request, serverResponse) => void response.promise.then(() => serverResponse.end('{}')),
  });
  const { pool, source, renderHtml } = await startPool({ maxTabs: 1 });
  const requestPromise = waitForRequest(site, '/data');
  const htmlPromise = renderHtml(`${site.origin}/`);
  await requestPromise;
  void source.render('queued', undefined);
  const closePromise = pool.close();
  response.resolve(undefined);
  await closePromise;
  assert.match(await htmlPromise, /grinds rye/);
  assert.equal((await source.claimRender()).request, 'queued');
  assert.ok(!pool.isReady());
  assert.deepEqual(listChromiumProcesses(), []);
});

test('a browser is replaced after maxPagesPerBrowser renders, and exits', async () => {
  const reasons = [];
  await using browser = await startPool({ maxPagesPerBrowser: 1, onRetire: (reason) => reasons.push(reason) });
  await using site = await startSite({ '/': buildAppShellHtml(insertContentScript) });
  const pages = await Promise.all(
    [{}, { waitFor: 'h1' }].map((options) => browser.renderHtml(`${site.origin}/`, options)),
  );
  for (const html of pages) assert.match(html, /grinds rye/);
  await waitUntil(() => listChromiumProcesses().filter(({ type }) => type === 'browser').length === 1);
  assert.deepEqual([reasons, browser.source.releaseReasons], [['max_pages', 'max_pages'], []]);
});

test('while Chromium fails to launch, the pool is not ready and renders stay in the queue', async () => {
  using directory = mkdtempDisposableSync(join(tmpdir(), 'leafmill-pool-'));
  const [chromiumPath, markerPath] = ['launcher', 'broken'].map((name) => join(directory.path, name));
  const script = `#!/bin/sh
    if [ -e ${markerPath} ]; then echo 'No space left on device' >&2; exit 9; fi
    exec '${await findChromium(process.env.LEAFMILL_CHROMIUM)}' "$@"`;
  writeFileSync(chromiumPath, script, { mode: 0o755 });
  const errors = [];
  const log = { ...errorOnlyLogger, error: ({ err }) => errors.push(err.message) };
  await using browser = await startPool({ chromiumPath, log });
  await using site = await startSite({ '/': buildAppShellHtml(insertContentScript) });
  writeFileSync(markerPath, '');
  killProcesses('browser');
  await waitUntil(() => !browser.pool.isReady());
  const htmlPromise = browser.renderHtml(`${site.origin}/`, { timeoutMs: 90_000 });
  await waitUntil(() => errors.length >= 2);
  assert.match(errors[0], /\(exit code 9\): No space left on device$/);
  rmSync(markerPath);
  assert.match(await htmlPromise, /grinds rye/);
  assert.deepEqual([browser.pool.isReady(), browser.source.releaseReasons], [true, []]);
});

test('a failed tab set-up disposes of its browser context', async () => {
  const args = [
    '--headless',
    '--no-sandbox',
    '--no-startup-window',
    '--remote-debugging-pipe',
    '--disable-background-networking',
  ];
  const { input, output, kill, terminationPromise } = spawnBrowser({
    name: 'Chromium',
    path: await findChromium(process.env.LEAFMILL_CHROMIUM),
    getArgs: (profileDirectory) => [...args, `--user-data-dir=${profileDirectory}`],
    env: process.env,
  });
  const pipe = new DevToolsPipe(input, output);
  try {
    pipe.attachSession = () => assert.fail('The session failed.');
    await assert.rejects(createCdpTarget(pipe), /The session failed/);
    assert.deepEqual((await pipe.browserSession.send('Target.getBrowserContexts')).browserContextIds, []);
  } finally {
    kill();
    await terminationPromise;
  }
});

test('a cross-site frame runs in a separate process', async () => {
  await using browser = await startPool({ warm: false });
  await using otherSite = await startSite(
    { '/': buildAppShellHtml(`fetch('/hang')`), '/hang': neverRespond },
    { host: '127.0.0.2' },
  );
  await using site = await startSite({
    '/': buildArticleHtml('Outer', `<iframe src="${otherSite.origin}/"></iframe>`),
  });
  const requestPromise = waitForRequest(otherSite, '/hang');
  // The selector never matches, so the render cannot end before the frame has loaded.
  const controller = new AbortController();
  const resultPromise = browser.renderUrl(`${site.origin}/`, { waitFor: '#absent', signal: controller.signal });
  await requestPromise;
  assert.ok(listChromiumProcesses().filter(({ type }) => type === 'renderer').length >= 2);
  controller.abort();
  await resultPromise;
});

test('the pool listens only on loopback, and adds no signal listeners', linuxOnly, async () => {
  // Loading Crawlee adds the `signal-exit` package's listeners once per process. They re-raise a signal that has no other
  // listener, so the default behavior is unchanged. Load it before counting, as this test may be the first to start a pool.
  const { pool: firstPool } = await startPool({ warm: false });
  await firstPool.close();
  const countSignalListeners = () => ['SIGINT', 'SIGTERM', 'SIGHUP'].map((signal) => process.listenerCount(signal));
  const initialCounts = countSignalListeners();
  await using browser = await startPool();
  await using site = await startSite({ '/': buildAppShellHtml(insertContentScript) });
  await browser.renderHtml(`${site.origin}/`);
  assert.deepEqual(countSignalListeners(), initialCounts);

  const readLinkTarget = (path) => Promise.try(readlinkSync, path).catch(() => '');
  const pids = [process.pid, ...listChromiumProcesses().map(({ pid }) => pid)];
  const descriptorTargets = await Promise.all(
    pids.flatMap((pid) => readdirSync(`/proc/${pid}/fd`).map((fd) => readLinkTarget(`/proc/${pid}/fd/${fd}`))),
  );
  const listeningSockets = readdirSync('/proc/net')
    .filter((table) => /^(tcp|udp)6?$/.test(table))
    .flatMap((table) => readFileSync(`/proc/net/${table}`, 'utf8').split('\n'))
    .map((line) => line.trim().split(/\s+/))
    .filter((row) => ['0A', '07'].includes(row[3]) && descriptorTargets.includes(`socket:[${row[9]}]`));
  assert.deepEqual(new Set(listeningSockets.map((row) => row[1].split(':')[0])), new Set(['0100007F']));
});

test('renderers use the SCHED_BATCH scheduling policy', linuxOnly, async () => {
  await using browser = await startPool();
  await using site = await startSite({ '/': buildAppShellHtml(insertContentScript) });
  await browser.renderHtml(`${site.origin}/`);
  const pids = listChromiumProcesses().flatMap(({ pid, type }) => (type === 'renderer' ? pid : []));
  assert.match(execFileSync('ps', ['-o', 'cls=', '-p', pids.join(',')], { encoding: 'utf8' }), /\bB\b/);
});

test('a process exits after closing its pool, without output or files in its working directory', async () => {
  using workingDirectory = mkdtempDisposableSync(join(tmpdir(), 'leafmill-pool-'));
  await using site = await startSite({ '/': buildAppShellHtml(insertContentScript) });
  const code = `import { startPool } from '${import.meta.resolve('./fixture.ts')}';
    await using browser = await startPool({ warm: false }); await browser.renderHtml('${site.origin}/')`;
  const output = await promisify(execFile)(process.execPath, ['--input-type=module', '-e', code], {
    cwd: workingDirectory.path,
    timeout: 60_000,
  });
  assert.deepEqual([output.stdout, output.stderr, readdirSync(workingDirectory.path)], ['', '', []]);
});

test('a Chromium that is missing or cannot start is reported', async () => {
  assert.equal(await findChromium('/no/such/chromium'), undefined);
  assert.match(
    (await ensureChromium('/no/such/chromium', errorOnlyLogger)).failure.message,
    /LEAFMILL_CHROMIUM is \/no\/such/,
  );
  await assert.rejects(startPool({ chromiumPath: process.execPath }), /Chromium could not be started/);
});

test('all but one idle tab of a site are closed after a burst', async () => {
  await using browser = await startPool();
  const pendingResponses = [];
  await using site = await startSite({
    '/': buildAppShellHtml(`fetch('/data' + location.search).then(() => { ${insertContentScript} })`),
    // Responds when all 4 renders have a tab.
    '/data'(_request, response) {
      if (pendingResponses.push(response) === 4) for (const pending of pendingResponses) pending.end();
    },
  });
  await Promise.all([1, 2, 3, 4].map((index) => browser.renderHtml(`${site.origin}/?${index}`)));
  const countRenderers = () => listChromiumProcesses().filter(({ type }) => type === 'renderer').length;
  // The second renderer is the spare tab's.
  await waitUntil(() => countRenderers() <= 2);
});
