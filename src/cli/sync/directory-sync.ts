import { formatJsonLine } from '../../core/json-line.ts';
import { type ChangeStatus, changeStatuses } from '../../core/page.ts';
import { formatPageFile, PagePathAllocator } from '../../gateway/reader/page-files.ts';
import type { FailedPageResponse, PageResponse, PageResult } from '../../library/types.ts';
import { writeLlmsTxt } from './llms-txt.ts';
import { OutputFiles, stateDirectoryName } from './output-files.ts';
import { computeEntryKey, type IndexEntry, indexFileName, loadPageIndex } from './page-index.ts';

export interface SyncOptions {
  /** Delete the files of removed pages. */
  delete?: boolean;
  llmsTxt?: boolean;
  /** The job identifies a page by its final URL, as a crawl does, and not by the requested one. */
  byFinalUrl?: boolean;
}

/**
 * Applies the results of a tracked job to an output directory. Applying a result again changes nothing, so an
 * interrupted run may be replayed. The caller must hold the lock on the state directory.
 */
export class DirectorySync {
  readonly #files: OutputFiles;
  readonly #options: SyncOptions;
  /** By the key of their final URL. */
  readonly #entries: Map<string, IndexEntry>;
  /** The URLs by which jobs identify pages, by their key. Several can redirect to one entry. */
  readonly #trackedUrls = new Map<string, { url: string; entryKey: string }>();
  /** The entries that lost a tracked URL in this run, with the fields that they gain if none remains. */
  readonly #removalCandidates = new Map<string, object>();
  readonly #pathAllocator = new PagePathAllocator();
  /** The paths of the loaded entries, in lower case. */
  readonly #reservedPaths: Set<string>;
  readonly #changes = new Map<string, ChangeStatus>();
  #deletedCount = 0;

  static async open(directory: string, options: SyncOptions): Promise<DirectorySync> {
    return new DirectorySync(new OutputFiles(directory), await loadPageIndex(directory), options);
  }

  private constructor(files: OutputFiles, entries: Map<string, IndexEntry>, options: SyncOptions) {
    this.#files = files;
    this.#entries = entries;
    this.#options = options;
    this.#reservedPaths = new Set(entries.values().flatMap(({ file }) => (file ? [file.toLowerCase()] : [])));
    for (const [entryKey, entry] of entries) {
      if (entry.change === 'removed') continue;
      for (const url of entry.tracked_urls ?? [entry.url])
        this.#trackedUrls.set(computeEntryKey(url), { url, entryKey });
    }
    // The state has the encryption key of a run's headers, and must not be committed with the pages.
    files.writeFile(`${stateDirectoryName}/.gitignore`, ['*\n']);
  }

  applyResult(result: PageResult): void {
    if ('error' in result) return this.#recordFailure(result);
    const isRemoved = result.change === 'removed';
    const key = computeEntryKey(isRemoved ? result.url : result.final_url);
    if (result.change !== 'unchanged' || !this.#changes.has(key)) this.#changes.set(key, result.change!);
    if (isRemoved) this.#untrackUrl(key, { status: result.status });
    else this.#writePage(key, result);
  }

  /** Writes the index. With the options, also deletes the files of removed pages and writes the llms.txt files. */
  saveIndex(): void {
    this.#applyTrackedUrls();
    for (const [key, { file, change }] of this.#entries) {
      if (change !== 'removed' || !this.#options.delete) continue;
      if (file && this.#isPageFile(file, key)) {
        this.#files.deleteFile(file);
        this.#deletedCount++;
      }
      this.#entries.delete(key);
    }
    const entries = [...this.#entries.values()];
    this.#files.writeFile(indexFileName, entries.values().map(formatJsonLine));
    if (this.#options.llmsTxt)
      writeLlmsTxt(
        this.#files,
        entries.filter(({ change }) => change !== 'removed'),
      );
  }

  formatCounts(): string {
    const groups = Object.groupBy(this.#changes.values(), (status) => status);
    const counts = changeStatuses.map((status) => `${groups[status]?.length ?? 0} ${status}`).join(', ');
    if (this.#deletedCount > 0) return `${counts}; deleted files: ${this.#deletedCount}.`;
    const hasRemovedPages = this.#entries.values().some(({ change }) => change === 'removed');
    return `${counts}.${hasRemovedPages ? ' Add --delete to delete the files of removed pages.' : ''}`;
  }

  #writePage(key: string, page: PageResponse): void {
    // The requested URL may have failed before, or have led to another page.
    for (const url of new Set([page.url, page.previous_url ?? page.url]))
      this.#untrackUrl(computeEntryKey(url), { moved_to: page.final_url });
    const previousFile = this.#entries.get(key)?.file;
    const file =
      previousFile && this.#isWritable(previousFile, key) ? previousFile : this.#allocatePath(key, page.final_url);
    this.#files.writeFile(file, [formatPageFile(page)]);
    this.#entries.set(key, { ...page, content: undefined, file });
    const url = this.#options.byFinalUrl ? page.final_url : page.url;
    this.#trackedUrls.set(computeEntryKey(url), { url, entryKey: key });
  }

  /** Adds the error to the page's entry, whose file remains. */
  #recordFailure(result: FailedPageResponse): void {
    const requestKey = computeEntryKey(result.url);
    const key = this.#trackedUrls.get(requestKey)?.entryKey ?? requestKey;
    const entry = this.#entries.get(key);
    const change = entry?.change === 'removed' ? entry.change : undefined;
    this.#entries.set(key, entry?.file ? { ...entry, change, error: result.error } : result);
  }

  /** Removes the entry of the URL `key`. If the URL redirected, its target is removed only if no other URL leads there. */
  #untrackUrl(key: string, fields: object): void {
    const entryKey = this.#trackedUrls.get(key)?.entryKey;
    this.#trackedUrls.delete(key);
    if (entryKey && entryKey !== key) this.#removalCandidates.set(entryKey, fields);
    this.#markRemoved(key, fields);
  }

  /** Removes the candidates to which no URL leads, and stores each entry's tracked URLs unless that is only `url`. */
  #applyTrackedUrls(): void {
    const groups = Map.groupBy(this.#trackedUrls.values(), ({ entryKey }) => entryKey);
    for (const [key, fields] of this.#removalCandidates) if (!groups.has(key)) this.#markRemoved(key, fields);
    this.#removalCandidates.clear();
    for (const [key, entry] of this.#entries) {
      const urls = groups.get(key)?.map(({ url }) => url) ?? [entry.url];
      const isDefault = urls.length === 1 && computeEntryKey(urls[0]!) === computeEntryKey(entry.url);
      entry.tracked_urls = isDefault ? undefined : urls.toSorted();
    }
  }

  #markRemoved(key: string, fields: object): void {
    const entry = this.#entries.get(key);
    if (entry?.file) this.#entries.set(key, { ...entry, error: undefined, change: 'removed', ...fields });
    else this.#entries.delete(key);
  }

  #allocatePath(key: string, url: string): string {
    for (;;) {
      const path = this.#pathAllocator.allocatePath(new URL(url));
      if (!this.#reservedPaths.has(path.toLowerCase()) && this.#isWritable(path, key)) return path;
    }
  }

  #isWritable(path: string, key: string): boolean {
    return !this.#files.hasPath(path) || this.#isPageFile(path, key);
  }

  /** Returns true if the file has the front matter that Leafmill writes for the page `key`. */
  #isPageFile(path: string, key: string): boolean {
    const url = /^---\r?\nurl: "(.*)"\r?\n/.exec(this.#files.readFileStart(path) ?? '')?.[1];
    return url !== undefined && computeEntryKey(url.replace(/\\(.)/g, '$1')) === key;
  }
}
