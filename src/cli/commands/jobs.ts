import { once } from 'node:events';
import { mkdir, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { buffer } from 'node:stream/consumers';
import { SingleBar } from 'cli-progress';
import type * as z from 'zod';
import { formatJsonLine } from '../../core/json-line.ts';
import { unwrapResult } from '../../core/failure.ts';
import { validateStringParams } from '../../core/validation.ts';
import { formatWarning } from '../../core/warning.ts';
import { batchRequestSchema, crawlRequestSchema, mapRequestSchema } from '../../gateway/reader/job-request.ts';
import { parseUrlList } from '../../jobs/frontier/url-list.ts';
import { startLeafmill } from '../../library/leafmill.ts';
import type { JobResponse, Leafmill, PageResult, ProgressOptions } from '../../library/types.ts';
import { type Flags, convertFlagsToParams } from '../flags.ts';
import { embeddedLoggers, printToStdout, printToStderr } from '../output.ts';
import { DirectorySync } from '../sync/directory-sync.ts';
import { stateDirectoryName } from '../sync/output-files.ts';

type RunOptions = ProgressOptions & { signal: AbortSignal; track_changes?: string };

/** The baseline in the state directory of an output directory. */
const baselineName = 'sync';

function parseFlags<Schema extends z.ZodType>(schema: Schema, params: object): z.output<Schema> {
  return unwrapResult(validateStringParams(schema, params)).value;
}

export async function runCrawlCommand(url: string, flags: Flags): Promise<void> {
  const params = parseFlags(crawlRequestSchema, { max_pages: 10_000, ...convertFlagsToParams(flags), url });
  const { pageCount, job } = await readPages('crawl', flags, params.concurrency, (leafmill, options) =>
    leafmill.crawl(url, { ...params, ...options }),
  );
  if (pageCount === 1 && job?.skipped['out_of_scope'])
    printToStderr('A crawl stays below its start URL. Start higher up, or add --whole-host.');
}

export async function runBatchCommand(file: string, flags: Flags): Promise<void> {
  const { urls } = unwrapResult(parseUrlList(await (file === '-' ? buffer(process.stdin) : readFile(file))));
  const params = parseFlags(batchRequestSchema, { ...convertFlagsToParams(flags), urls });
  await readPages('batch', flags, params.concurrency, (leafmill, options) =>
    leafmill.batch(urls, { ...params, ...options }),
  );
}

export async function runMapCommand(url: string, flags: Flags): Promise<void> {
  const params = parseFlags(mapRequestSchema, { ...convertFlagsToParams(flags), url });
  await using leafmill = await startLeafmill({}, embeddedLoggers);
  const map = await leafmill.map(url, { ...params, signal: createInterruptSignal() });
  printToStdout(flags.json ? JSON.stringify(map, null, 2) : map.links.map((link) => link.url).join('\n'));
  if (!map.complete) printToStderr('The site may have more URLs than this map. A crawl finds them all.');
}

function createInterruptSignal(): AbortSignal {
  const controller = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM'])
    process.once(name, () => controller.abort(new Error(`Stopped by ${name}.`)));
  return controller.signal;
}

/** Runs a job with a progress bar. Prints each result as a JSON line, or syncs the directory `flags.out`. */
async function readPages(
  kind: 'crawl' | 'batch',
  flags: Flags,
  concurrency: number | undefined,
  startJob: (leafmill: Leafmill, options: RunOptions) => AsyncIterable<PageResult>,
): Promise<{ pageCount: number; job?: JobResponse }> {
  const { out: outputDirectory } = flags;
  if (outputDirectory) await mkdir(outputDirectory, { recursive: true });
  else if (flags.delete || flags.llmsTxt) throw new Error('--delete and --llms-txt require --out.');
  const dataDirectory = outputDirectory ? join(outputDirectory, stateDirectoryName) : undefined;
  await using leafmill = await startLeafmill({ concurrency, dataDirectory }, embeddedLoggers);
  const sync = outputDirectory
    ? await DirectorySync.open(outputDirectory, { ...flags, byFinalUrl: kind === 'crawl' })
    : undefined;

  const progressBar = new SingleBar({
    format: '{bar} {value}/{total} pages, {duration_formatted}',
    clearOnComplete: true,
    gracefulExit: false,
    linewrap: true,
  });
  const counts = { read: 0, failed: 0 };
  let job: JobResponse | undefined;
  let stopMessage = '';
  const signal = createInterruptSignal();
  function onProgress(status: JobResponse): void {
    job = status;
    const finishedCount = counts.read + counts.failed;
    progressBar.setTotal(Math.max(job.total, finishedCount + job.total - job.completed - job.failed));
    // The index is written while the run can still be replayed.
    if (job.status !== 'running') sync?.saveIndex();
  }
  progressBar.start(1, 0);
  try {
    for await (const result of startJob(leafmill, { signal, onProgress, track_changes: sync && baselineName })) {
      counts['error' in result ? 'failed' : 'read']++;
      progressBar.increment();
      for (const problem of listProblems(result)) {
        if (process.stderr.isTTY) process.stderr.write('\r\x1b[K');
        printToStderr(`${result.url}: ${problem}`);
      }
      if (sync) sync.applyResult(result);
      else if (!process.stdout.write(formatJsonLine(result))) await once(process.stdout, 'drain');
    }
  } catch (error) {
    if (error !== signal.reason && job?.status !== 'failed') throw error;
    sync?.saveIndex();
    const resumeHint = sync && signal.aborted ? ' Run the same command to resume.' : '';
    stopMessage = ` The job stopped: ${job?.reason ?? 'cancelled'}.${resumeHint}`;
  } finally {
    progressBar.stop();
  }

  const skipped = Object.entries(job?.skipped ?? {}).map(([reason, count]) => `${count} ${reason}`);
  const skipMessage = skipped.length > 0 ? `; skipped ${skipped.join(', ')}` : '';
  printToStderr(`${counts.read} read, ${counts.failed} failed${skipMessage}.${stopMessage}`);
  if (sync) printToStderr(sync.formatCounts());
  if (stopMessage || counts.read === 0) process.exitCode = 1;
  return { pageCount: counts.read, job };
}

/** Returns a line for the result's failure, or for each of its warnings. */
function listProblems(result: PageResult): string[] {
  if (!('error' in result)) return result.warnings.map((warning) => `warning: ${formatWarning(warning)}`);
  const { error, linked_from: linkedFrom } = result;
  return [`${error.code}: ${error.message}${linkedFrom ? ` (linked from ${linkedFrom})` : ''}`];
}
