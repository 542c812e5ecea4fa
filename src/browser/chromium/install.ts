import { execFile } from 'node:child_process';
import { glob } from 'node:fs/promises';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import which from 'which';
import { createFailure, type Result } from '../../core/failure.ts';
import type { Logger } from '../../core/log.ts';

const execFileAsync = promisify(execFile);

const chromiumCandidates = [
  'chromium-headless-shell',
  'chrome-headless-shell',
  'chromium',
  'chromium-browser',
  'google-chrome-stable',
  'google-chrome',
  '/usr/lib/chromium/chromium-headless-shell',
  '/opt/google/chrome/chrome',
  '/Applications/Chromium.app/Contents/MacOS/Chromium',
  '/Applications/Google Chrome.app/Contents/MacOS/Google Chrome',
  // The per-user and system-wide installation directories of Windows.
  ...['LOCALAPPDATA', 'PROGRAMFILES', 'PROGRAMFILES(X86)']
    .flatMap((name) => process.env[name] ?? [])
    .flatMap((directory) =>
      ['Chromium', 'Google/Chrome'].map((product) => join(directory, product, 'Application/chrome.exe')),
    ),
];

async function findFirstExecutable(candidates: string[]): Promise<string | undefined> {
  const paths = await Promise.all(candidates.map((candidate) => which(candidate, { nothrow: true })));
  return paths.find((path) => path !== null);
}

/** Returns the Chromium executables in Playwright's cache, newest first. */
async function listPlaywrightDownloads(): Promise<string[]> {
  const cacheDirectories: Record<string, string> = { darwin: 'Library/Caches', win32: 'AppData/Local' };
  const defaultCacheDirectory = join(homedir(), cacheDirectories[process.platform] ?? '.cache', 'ms-playwright');
  const cwd = process.env['PLAYWRIGHT_BROWSERS_PATH'] ?? defaultCacheDirectory;
  const relativePaths = await Array.fromAsync(
    glob('chromium*/*/{chrome-headless-shell,headless_shell,chrome}{,.exe}', { cwd }),
  );
  return relativePaths.map((path) => join(cwd, path)).sort((a, b) => b.localeCompare(a, 'en', { numeric: true }));
}

/** Resolves `configuredPath` if it is set, and otherwise the first installed candidate. Installs nothing. */
export async function findChromium(configuredPath?: string): Promise<string | undefined> {
  return findFirstExecutable(
    configuredPath ? [configuredPath] : [...chromiumCandidates, ...(await listPlaywrightDownloads())],
  );
}

/** Installs a Debian package if this process is root and has apt-get. Errors are only logged: callers verify the result. */
async function installPackage(name: string, log: Logger): Promise<void> {
  if (process.getuid?.() !== 0 || !(await findFirstExecutable(['apt-get']))) return;
  log.info({ package: name }, `Installing ${name} with apt-get`);
  const options = { env: { ...process.env, DEBIAN_FRONTEND: 'noninteractive' } };
  try {
    await execFileAsync('apt-get', ['update', '-qq'], options);
    await execFileAsync(
      'apt-get',
      ['install', '-qq', '--no-install-recommends', '-o', 'DPkg::Lock::Timeout=120', name],
      options,
    );
  } catch (error) {
    log.warn({ err: error }, `apt-get could not install ${name}`);
  }
}

async function downloadChromium(log: Logger): Promise<void> {
  log.info({}, "Downloading Playwright's Chromium");
  const cliPath = fileURLToPath(new URL('cli.js', import.meta.resolve('playwright-core/package.json')));
  try {
    await execFileAsync(process.execPath, [cliPath, 'install', '--only-shell', 'chromium']);
  } catch (error) {
    log.warn({ err: error }, "Playwright's Chromium could not be downloaded");
  }
}

/** Installs `debianPackage` if `program` is not on the PATH. Returns whether `program` is available afterward. */
export async function ensureProgram(program: string, debianPackage: string, log: Logger): Promise<boolean> {
  if (!(await findFirstExecutable([program]))) await installPackage(debianPackage, log);
  return (await findFirstExecutable([program])) !== undefined;
}

/** Finds or installs the browser pool's dependencies: Chromium and `ps`. */
export async function ensureChromium(
  configuredPath: string | undefined,
  log: Logger,
): Promise<Result<{ path: string }>> {
  let path = await findChromium(configuredPath);
  if (!path && configuredPath) {
    return createFailure('internal_error', `LEAFMILL_CHROMIUM is ${configuredPath}, which is not an executable file.`);
  }
  if (!path) {
    await installPackage('chromium-headless-shell', log);
    path = await findChromium();
  }
  if (!path) {
    await downloadChromium(log);
    path = await findChromium();
  }
  if (!path) {
    return createFailure(
      'internal_error',
      'No Chromium was found, and none could be installed. Install one (on Debian: apt-get install ' +
        'chromium-headless-shell), or set LEAFMILL_CHROMIUM to its path.',
    );
  }
  if (process.platform !== 'win32' && !(await ensureProgram('ps', 'procps', log))) {
    return createFailure('internal_error', 'The browser pool needs the ps command. On Debian: apt-get install procps.');
  }
  return { ok: true, path };
}
