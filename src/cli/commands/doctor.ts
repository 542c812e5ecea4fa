import { once } from 'node:events';
import { existsSync, statSync } from 'node:fs';
import { access, constants } from 'node:fs/promises';
import { connect } from 'node:net';
import { dirname } from 'node:path';
import { Redis } from 'ioredis';
import which from 'which';
import { findChromium } from '../../browser/chromium/install.ts';
import { startBrowserPool } from '../../browser/pool.ts';
import type { RenderTask } from '../../browser/render-source.ts';
import type { RenderResult } from '../../browser/render-types.ts';
import { createFailure } from '../../core/failure.ts';
import type { Logger } from '../../core/log.ts';
import { readSettings, type Settings, settingsSchema } from '../../core/settings.ts';
import { findLanguageFiles } from '../../extract/ocr/languages.ts';
import { AddressGuard } from '../../net/egress/guard.ts';
import { getHostAndPort } from '../../net/url.ts';
import { openStore } from '../../server/open-store.ts';
import { printToStdout } from '../output.ts';

/** A check yields its results, and throws on a problem that would stop the service. */
type CheckResults = AsyncGenerator<[level: 'ok' | 'warn', message: string]>;

const connectTimeoutMs = 3000;
const silentLogger: Logger = { info() {}, warn() {}, error() {} };

/** Checks what the service needs, and installs nothing. The exit code is 1 when a check fails. */
export async function runDoctorCommand(): Promise<void> {
  const checks = { settings: checkSettings, store: checkStore, proxy: checkProxy, chromium: checkChromium };
  const settings = readSettings(process.env);
  for (const [topic, check] of Object.entries(checks)) {
    const printResult = (level: string, message: string): void =>
      printToStdout(`${level.padEnd(6)}${topic.padEnd(10)}${message}`);
    try {
      for await (const checkResult of check(settings)) printResult(...checkResult);
    } catch (error) {
      printResult('FAIL', (error as Error).message);
      process.exitCode = 1;
    }
  }
}

async function* checkSettings(settings: Settings): CheckResults {
  for (const name of ['LEAFMILL_ALLOW_NETWORKS', 'LEAFMILL_WEBHOOK_ALLOW_NETWORKS'] as const) {
    new AddressGuard(settings[name], name);
    if (settings[name].length > 0) yield ['warn', `${name} lets every caller reach ${settings[name].join(', ')}.`];
  }
  for (const name of Object.keys(process.env)) {
    if (name.startsWith('LEAFMILL_') && !(name in settingsSchema.shape)) yield ['warn', `${name} is not a setting.`];
  }
  if (settings.REDIS_URL && !settings.LEAFMILL_SECRET) {
    yield ['warn', "LEAFMILL_SECRET is not set, so the key that encrypts callers' headers is kept in Redis too."];
  }
  findLanguageFiles(settings.LEAFMILL_OCR_LANGUAGES);
  yield ['ok', 'Every setting is valid.'];
}

async function* checkStore(settings: Settings): CheckResults {
  const { REDIS_URL: url, LEAFMILL_DATA_DIR: directory } = settings;
  if (!url) {
    let nearest = directory;
    while (!existsSync(nearest)) nearest = dirname(nearest);
    if (!statSync(nearest).isDirectory())
      throw new Error(`${nearest} is a file. Set LEAFMILL_DATA_DIR to a directory.`);
    await access(nearest, constants.W_OK).catch(() => {
      throw new Error(`This user cannot write to ${nearest}. Set LEAFMILL_DATA_DIR to another directory.`);
    });
    if (nearest !== directory) return yield ['ok', `The first start will make ${directory}.`];
  }
  const store = await openStore(settings, silentLogger, connectTimeoutMs);
  try {
    await store.ping();
    if (url) yield* checkRedis(url, settings);
    else yield ['ok', `Opened the embedded store in ${directory}.`];
    if (!(await store.blobs.hasFreeSpace())) throw new Error('Result storage is full. Increase LEAFMILL_STORAGE_MB.');
    yield ['ok', `Result storage${settings.LEAFMILL_S3_BUCKET ? ' in the bucket' : ''} has free space.`];
  } finally {
    await store.close();
  }
}

/** Warns about Redis settings that the store accepts but that risk data loss. */
async function* checkRedis(url: string, settings: Settings): CheckResults {
  const redis = new Redis(url, settings.LEAFMILL_REDIS_OPTIONS as object);
  const info = await redis.info().finally(() => redis.disconnect());
  yield ['ok', `Redis ${/^redis_version:(\S+)/m.exec(info)?.[1]} is reachable, and does not evict keys.`];
  if (/^aof_enabled:0/m.test(info)) yield ['warn', 'A crash of Redis would lose credits and jobs. Set appendonly yes.'];
  if (/^maxmemory:0/m.test(info)) yield ['warn', 'Redis can grow until the system kills it. Set a maxmemory.'];
}

async function* checkProxy({ LEAFMILL_OUTBOUND_PROXY: proxy }: Settings): CheckResults {
  if (!proxy) {
    const ignored = Object.keys(process.env).find((name) => /^https?_proxy$/i.test(name) && process.env[name]);
    if (ignored) yield ['warn', `Reads do not use ${ignored}. To use a proxy, set LEAFMILL_OUTBOUND_PROXY.`];
    return;
  }
  const { host, port } = getHostAndPort(new URL(proxy));
  const socket = connect({ host, port, signal: AbortSignal.timeout(connectTimeoutMs) });
  await once(socket, 'connect').catch(({ code }: NodeJS.ErrnoException) => {
    throw new Error(`The outbound proxy at ${host} port ${port} cannot be reached (${code}).`);
  });
  socket.destroy();
  yield ['ok', `The outbound proxy at ${host} port ${port} accepts connections.`];
}

async function* checkChromium(settings: Settings): CheckResults {
  const configuredPath = settings.LEAFMILL_CHROMIUM;
  const path = await findChromium(configuredPath);
  if (!path && configuredPath)
    throw new Error(`LEAFMILL_CHROMIUM is ${configuredPath}, which is not an executable file.`);
  if (!path && settings.REDIS_URL)
    return yield ['warn', 'Chromium was not found. Only browser workers and serve need it.'];
  if (!path) throw new Error('Chromium was not found. On Debian: apt-get install chromium-headless-shell.');
  await requireProgram('ps', 'procps', 'The browser pool');
  if (settings.LEAFMILL_EXTRA_CA) await requireProgram('certutil', 'libnss3-tools', 'LEAFMILL_EXTRA_CA');

  await renderTestPage(path);
  const isRoot = process.getuid?.() === 0;
  yield ['ok', `${path} renders a page${isRoot ? '' : ', with its sandbox on'}.`];
  if (isRoot)
    yield ['warn', 'The Chromium sandbox is off, because it cannot run as root. Run Leafmill as another user.'];
}

async function requireProgram(program: string, debianPackage: string, requiredBy: string): Promise<void> {
  if (process.platform === 'win32' || (await which(program, { nothrow: true }))) return;
  throw new Error(`${requiredBy} needs the ${program} command. On Debian: apt-get install ${debianPackage}.`);
}

/** Renders an in-memory page with a script in the real pool. It needs no network. */
async function renderTestPage(chromiumPath: string): Promise<void> {
  const url = 'http://localhost/';
  const body = Buffer.from('<body><script>document.body.append(6 * 7)</script>');
  const document = { url, status: 200, headers: { 'content-type': 'text/html' }, cookies: [], body };
  const { promise, resolve } = Promise.withResolvers<RenderResult>();
  const tasks: RenderTask[] = [
    {
      token: 'doctor',
      request: { account: 'doctor', document, headers: {}, headersOrigin: url, options: {} },
      signal: AbortSignal.timeout(60_000),
      finish: resolve,
      release: () => resolve(createFailure('fetch_failed', `${chromiumPath} exited while rendering a test page.`)),
    },
  ];
  const pool = await startBrowserPool({
    source: { claimRender: async () => tasks.pop(), subscribe: () => new DisposableStack() },
    chromiumPath,
    egress: { guard: new AddressGuard([]), userAgent: 'Leafmill' },
    log: silentLogger,
    maxTabs: 1,
    warm: false,
    checkNavigation: async () => undefined,
  });
  const result = await promise.finally(() => pool.close());
  if (!result.ok) throw new Error(result.failure.message);
  if (!('html' in result && result.html.includes('42'))) throw new Error(`${chromiumPath} does not run scripts.`);
}
