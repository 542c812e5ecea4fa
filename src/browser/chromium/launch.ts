import { readFileSync } from 'node:fs';
import type { Browser as PlaywrightBrowser } from 'playwright-core';
import { DevToolsPipe } from '../cdp/pipe.ts';
import { connectPlaywright } from '../cdp/playwright-transport.ts';
import type { SharedBrowser } from '../engine.ts';
import { spawnBrowser, type SpawnedBrowser } from '../spawn.ts';
import { setBatchScheduling } from './scheduling.ts';
import { createCdpTarget, createPlaywrightTarget } from './targets.ts';

/** Each record maps a switch or feature name to the reason for setting it. */
const flags: Record<'switches' | 'disabledFeatures', Record<string, string>> = JSON.parse(
  readFileSync(new URL('../../../browsers/flags.json', import.meta.url), 'utf8'),
);

/** The environment variables passed to Chromium. It runs untrusted code, so it must not inherit the service's secrets. */
const environmentAllowlist =
  /^(?:PATH|HOME|USER|TMPDIR|TZ|LANG\w*|LC_\w+|XDG_\w+|FONTCONFIG_\w+|LD_LIBRARY_PATH|CHROME_DEVEL_SANDBOX)$/;

const launchTimeoutMs = 120_000;
/** How long Chromium may take to exit after `Browser.close`, before it is killed. */
const closeTimeoutMs = 5000;

/** Chromium refuses to start with its sandbox as root. */
export const isSandboxSupported = process.getuid?.() !== 0;

export interface LaunchOptions {
  chromiumPath: string;
  proxyUrl: string;
  userAgent: string;
  /** Overrides `HOME`, so that Chromium trusts the NSS certificate database in this directory. */
  homeDirectory: string | undefined;
  /** Enables an optimization that costs more than it saves for a single render. */
  useBatchScheduling: boolean;
}

/** Starts Chromium and waits for its first response. Rejects with its exit status and error output. */
export async function launchChromium(options: LaunchOptions): Promise<SharedBrowser> {
  const { chromiumPath, proxyUrl, userAgent, homeDirectory } = options;
  const args = [
    ...Object.keys(flags.switches),
    `--disable-features=${Object.keys(flags.disabledFeatures).join(',')}`,
    `--user-agent=${userAgent}`,
    `--proxy-server=${proxyUrl}`,
    ...(isSandboxSupported ? [] : ['--no-sandbox']),
  ];
  const chromium = spawnBrowser({
    name: 'Chromium',
    path: chromiumPath,
    getArgs: (profileDirectory) => [...args, `--user-data-dir=${profileDirectory}`],
    env: {
      ...Object.fromEntries(Object.entries(process.env).filter(([name]) => environmentAllowlist.test(name))),
      ...(homeDirectory && { HOME: homeDirectory }),
    },
  });
  const browser = createBrowser(chromium);
  let hasTimedOut = false;
  const timer = setTimeout(() => {
    hasTimedOut = true;
    chromium.kill();
  }, launchTimeoutMs);
  const isRunning = await browser.ping();
  clearTimeout(timer);
  if (!isRunning) {
    await browser.close();
    const termination = await chromium.terminationPromise;
    const timeoutClause = hasTimedOut ? ` within ${launchTimeoutMs} ms` : '';
    const hint = /No usable sandbox|namespace/i.test(termination)
      ? '\nIts sandbox needs user namespaces, which a container or AppArmor may forbid.'
      : '';
    throw new Error(`Chromium could not be started from ${chromiumPath}${timeoutClause} ${termination}${hint}`);
  }
  if (options.useBatchScheduling) await setBatchScheduling(chromium.processGroupId!).catch(() => {});
  return browser;
}

function createBrowser(chromium: SpawnedBrowser): SharedBrowser {
  const pipe = new DevToolsPipe(chromium.input, chromium.output);
  void chromium.terminationPromise.then(() => pipe.close());
  const { browserSession } = pipe;
  let playwrightPromise: Promise<PlaywrightBrowser> | undefined;
  return {
    engine: 'chromium',
    exitPromise: new Promise((resolve) => browserSession.onClose(() => resolve())),
    async createTarget(usesPlaywright) {
      if (!usesPlaywright) return createCdpTarget(pipe);
      playwrightPromise ??= connectPlaywright(pipe).catch((error: unknown) => {
        // A partly connected Playwright would leave new tabs paused, so this browser must be replaced.
        chromium.kill();
        throw error;
      });
      return createPlaywrightTarget(pipe, await playwrightPromise);
    },
    ping: () =>
      browserSession.send('Browser.getVersion').then(
        () => true,
        () => false,
      ),
    async listProcesses() {
      const { processInfo } = await browserSession.send('SystemInfo.getProcessInfo');
      // A process that is still starting has id 0.
      return processInfo
        .filter(({ id }) => id > 0)
        .map(({ id, type }) => ({ pid: id, isRenderer: type === 'renderer' }));
    },
    kill: () => chromium.kill(),
    async close() {
      const timer = setTimeout(() => chromium.kill(), closeTimeoutMs);
      // Rejects if Chromium exits before it responds.
      browserSession.send('Browser.close').catch(() => {});
      await chromium.terminationPromise;
      clearTimeout(timer);
    },
  };
}
