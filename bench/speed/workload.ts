export interface BenchmarkOptions {
  all: boolean;
  candidates: string[] | undefined;
  pages: number | undefined;
  rounds: number | undefined;
  concurrency: number;
  wcxb: string | undefined;
  verbose: boolean;
}

export interface TargetPage {
  url: string;
  /** Text from the page's content. Peers may wait for it; Leafmill does not receive it. */
  expected: string;
}

/**
 * The `pages` to read. With `crawl`, up to `limit` of them are discovered by following links in the directory of
 * `start`.
 */
export interface Workload {
  pages: TargetPage[];
  crawl?: { start: string; limit: number };
}

export interface PageResult {
  url: string;
  /** Empty after a failure. */
  markdown: string;
  /** Time from the start of the read to its Markdown, if the candidate exposes it. */
  durationMs?: number;
}

export interface Candidate extends AsyncDisposable {
  run(workload: Workload, onResult: (result: PageResult) => void): Promise<void>;
}

/**
 * Removes link targets and all but letters and digits, so that Markdown escapes and line breaks cannot prevent a match.
 */
const normalizeText = (text: string): string => text.replaceAll(/\]\([^)]*\)|[^\p{L}\p{N}]/gu, '');

export function hasText(markdown: string, expected: string): boolean {
  return markdown.includes(expected) || normalizeText(markdown).includes(normalizeText(expected));
}

/** Reads `pages` with the given `concurrency`. A rejected read produces a result with empty `markdown`. */
export async function readPages(
  pages: TargetPage[],
  concurrency: number,
  readPage: (page: TargetPage) => Promise<string>,
  onResult: (result: PageResult) => void,
): Promise<void> {
  const pendingPages = pages.values();
  const runWorker = async (): Promise<void> => {
    for (const page of pendingPages) {
      const startedAt = performance.now();
      const markdown = await readPage(page).catch((error: Error) => {
        console.error(`${page.url}: ${error.message.split('\n')[0]}`);
        return '';
      });
      onResult({ url: page.url, markdown, durationMs: performance.now() - startedAt });
    }
  };
  await Promise.all(Array.from({ length: concurrency }, runWorker));
}
