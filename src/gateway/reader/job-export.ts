import { Readable, type Writable } from 'node:stream';
import { pipeline } from 'node:stream/promises';
import { promisify } from 'node:util';
import { formatJsonLine } from '../../core/json-line.ts';
import type { Page } from '../../core/page.ts';
import { defaultPaging, type JobResult, readResults } from '../../jobs/results.ts';
import type { JobSpec } from '../../jobs/spec.ts';
import type { Job } from '../../store/jobs.ts';
import { retryWhileUnavailable } from '../../store/outage.ts';
import type { Store } from '../../store/store.ts';
import type { FileUrlSigner } from '../files.ts';
import { serializeJob, serializeJobResult } from './job-serializer.ts';
import { formatPageFile, PagePathAllocator } from './page-files.ts';
import type { SerializedPage } from './page-serializer.ts';

function hasPageFile(result: JobResult): result is JobResult & { page: Page } {
  return 'page' in result && result.page.change?.status !== 'removed';
}

/** Streams the first `job.rowCount` results of a job as a file, with one page of results in memory at a time. */
export class JobExporter {
  readonly #store: Store;
  readonly #job: Job;
  readonly #spec: JobSpec;
  readonly #signFileUrl: FileUrlSigner;

  constructor(store: Store, job: Job, spec: JobSpec, signFileUrl: FileUrlSigner) {
    this.#store = store;
    this.#job = job;
    this.#spec = spec;
    this.#signFileUrl = signFileUrl;
  }

  /** Writes one line per result. */
  writeNdjson(destination: Writable): Promise<void> {
    return pipeline(this.#generateLines(), destination);
  }

  /** Writes the files of `leafmill crawl --out`, and the job's status as `job.json`. */
  async writeZip(destination: Writable): Promise<void> {
    const { ZipArchive } = await import('./zip-archive.ts');
    const archive = new ZipArchive();
    const addEntry = promisify(archive.entry.bind(archive));
    const addAllEntries = async (): Promise<void> => {
      const allocator = new PagePathAllocator();
      for await (const result of this.#generateResults()) {
        if (!hasPageFile(result)) continue;
        const page = serializeJobResult(result, this.#spec, this.#signFileUrl) as SerializedPage;
        const name = allocator.allocatePath(new URL(page.final_url));
        await addEntry(formatPageFile(page), { name, date: new Date(result.endedAt) });
      }
      // Read the results again: an index with extras such as `raw_html` may not fit in memory.
      await addEntry(Readable.from(this.#generateLines(new PagePathAllocator())), { name: 'index.ndjson' });
      const status = await serializeJob(this.#store, this.#job, this.#spec);
      await addEntry(`${JSON.stringify(status, null, 2)}\n`, { name: 'job.json' });
      archive.finalize();
    };
    await Promise.all([pipeline(archive, destination), addAllEntries()]);
  }

  /** With `allocator`, a page's line has the path of its `file` in place of its `content`. */
  async *#generateLines(allocator?: PagePathAllocator): AsyncGenerator<string> {
    for await (const result of this.#generateResults()) {
      const fileFields = allocator &&
        hasPageFile(result) && { content: undefined, file: allocator.allocatePath(new URL(result.page.finalUrl)) };
      yield formatJsonLine({ ...serializeJobResult(result, this.#spec, this.#signFileUrl), ...fileFields });
    }
  }

  /** Throws if the job is deleted before its last result is read, so that a partial file never appears complete. */
  async *#generateResults(): AsyncGenerator<JobResult> {
    const { id, rowCount } = this.#job;
    let cursor = 0;
    while (cursor < rowCount) {
      const paging = { ...defaultPaging, cursor };
      const { results, next } = await retryWhileUnavailable(() => readResults(this.#store, this.#job, paging));
      if (next === cursor || !(await retryWhileUnavailable(() => this.#store.jobs.getJob(id))))
        throw new Error(`Job ${id} was deleted during its download, at result ${cursor} of ${rowCount}.`);
      yield* results;
      cursor = next ?? rowCount;
    }
  }
}
