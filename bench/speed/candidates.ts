import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { findChromium } from '../../src/browser/chromium/install.ts';
import { spawnChild } from '../../test/support/children.ts';
import { startLeafmill } from './leafmill.ts';
import type { PageResult, Candidate } from './workload.ts';

interface CandidateOptions {
  concurrency: number;
  staticOnly: boolean;
}

const benchmarkDirectory = import.meta.dirname;
const cacheDirectory = join(benchmarkDirectory, '../../.cache');

function runInstaller(command: string, ...args: string[]): void {
  execFileSync(command, args, { cwd: benchmarkDirectory, stdio: ['ignore', 2, 2] });
}

/** Installs the makers' PyPI wheel of Lightpanda if it is missing, and returns the path of its binary. */
export function installLightpanda(): string {
  const targetDirectory = join(cacheDirectory, 'lightpanda');
  const binaryPath = join(targetDirectory, 'lightpanda/lightpanda');
  if (!existsSync(binaryPath)) {
    const pipArgs = [
      'install',
      '--quiet',
      '--no-deps',
      '--target',
      targetDirectory,
      '--requirement',
      'requirements.txt',
    ];
    runInstaller(process.env['PYTHON'] ?? 'python3', '-m', 'pip', ...pipArgs);
  }
  return binaryPath;
}

/**
 * Starts a peer process. It reads one JSON line per workload, and writes one JSON line per result followed by `null`.
 */
function startPeer(file: string, { concurrency }: CandidateOptions, ...args: string[]): Candidate {
  const child = spawnChild(process.execPath, [join(benchmarkDirectory, 'peers', file), ...args], {
    env: { ...process.env, CONCURRENCY: String(concurrency) },
    stdio: ['pipe', 'pipe', 'inherit'],
  });
  const exitPromise = once(child, 'exit');
  const lines = createInterface(child.stdout)[Symbol.asyncIterator]();
  return {
    async run(workload, onResult) {
      child.stdin.write(`${JSON.stringify(workload)}\n`);
      for (;;) {
        const { done, value } = await lines.next();
        if (done) throw new Error(`The peer process (${file}) closed stdout before completing its workload.`);
        const result: PageResult | null = JSON.parse(value);
        if (!result) return;
        onResult(result);
      }
    },
    async [Symbol.asyncDispose]() {
      child.stdin.end();
      await exitPromise;
    },
  };
}

export const candidateFactories = {
  leafmill: (options) => startLeafmill('sqlite', options),
  'leafmill-redis': (options) => startLeafmill('redis', options),
  'leafmill-light': (options) => startLeafmill('sqlite', { ...options, lightpandaPath: installLightpanda() }),
  async 'spider-mdream'(options) {
    if (!existsSync(join(benchmarkDirectory, 'node_modules/mdream')))
      runInstaller('npm', 'install', '--no-package-lock', '--ignore-scripts', '--silent');
    return startPeer('spider-mdream.ts', options);
  },
  lightpanda: async (options) => startPeer('lightpanda.ts', options, installLightpanda()),
  crawlee: async (options) => startPeer('crawlee.ts', options, await findChromium(process.env['LEAFMILL_CHROMIUM'])),
} satisfies Record<string, (options: CandidateOptions) => Promise<Candidate>>;

export type CandidateName = keyof typeof candidateFactories;

/** Candidates that support crawling and can run without a browser. */
export const staticCandidates: CandidateName[] = ['leafmill', 'leafmill-redis', 'spider-mdream'];
