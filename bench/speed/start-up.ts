import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { computeMedian, measureDurationMs } from '../support/statistics.ts';
import { formatTargetStatus } from './measure.ts';
import { SiteServers } from './sites.ts';
import { hasText, type BenchmarkOptions } from './workload.ts';

const targetRatio = 3;
const repositoryRoot = join(import.meta.dirname, '../..');
const env = { ...process.env, LEAFMILL_ALLOW_NETWORKS: '127.0.0.0/8' };
const runNode = (args: string[]): Promise<{ stdout: string }> =>
  promisify(execFile)(process.execPath, args, { cwd: repositoryRoot, env });

/** Compares the total run time of `leafmill read` on a static page with that of a script that only fetches the page. */
export async function measureStartup({ pages = 15 }: BenchmarkOptions): Promise<void> {
  await using sites = new SiteServers();
  const { url, expected } = (await sites.serveDocs('postgres')).pages.find((page) =>
    page.url.endsWith('/tutorial-join.html'),
  )!;
  const measureRunMs = (args: string[]): Promise<number> =>
    measureDurationMs(async () => {
      if (!hasText((await runNode(args)).stdout, expected))
        throw new Error(`The output of node ${args.join(' ')} does not contain "${expected}".`);
    });
  const rounds = await Array.fromAsync({ length: pages + 1 }, async () => ({
    baselineMs: await measureRunMs([
      '-e',
      'fetch(process.argv[1]).then((response) => response.text()).then(console.log)',
      url,
    ]),
    leafmillMs: await measureRunMs(['dist/cli.js', 'read', url]),
  }));
  const warmRounds = rounds.slice(1);
  const baselineMs = computeMedian(warmRounds.map((round) => round.baselineMs));
  const leafmillMs = computeMedian(warmRounds.map((round) => round.leafmillMs));
  const ratio = leafmillMs / baselineMs;
  console.log(`\nstart-up: one page of PostgreSQL's manual, median of ${pages} runs`);
  console.log(`  leafmill read ${leafmillMs.toFixed(0)} ms, a bare fetch ${baselineMs.toFixed(0)} ms`);
  console.log(`  ${ratio.toFixed(1)}x. Target ${targetRatio}x: ${formatTargetStatus(ratio <= targetRatio)}.`);
}
