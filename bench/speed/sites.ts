import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { buildApps } from '../../test/support/apps.ts';
import { startSite } from '../../test/support/site.ts';
import { serveDirectory } from '../../test/support/static-site.ts';
import { loadCorpus } from '../extraction/corpus.ts';
import type { TargetPage, Workload } from './workload.ts';

const docSets = {
  python: { root: '/usr/share/doc/python3.11/html', subdirectory: 'library/' },
  postgres: { root: '/usr/share/doc/postgresql-doc-15/html', subdirectory: '' },
};

/**
 * Expected text for swagger-ui, from the same response as its operations. Readability drops those, as they are buttons.
 */
const apiIntroduction = 'Every sack gets a number at the weighing floor';

/** Returns the first 8 words of the longest of `passages`. */
function selectExpectedText(passages: string[]): string {
  const longest = passages.reduce(
    (longestSoFar, passage) => (passage.length > longestSoFar.length ? passage : longestSoFar),
    '',
  );
  return longest.trim().split(/\s+/).slice(0, 8).join(' ');
}

/** Serves the benchmark sites on loopback until disposal, delaying each response by `delayMs`. */
export class SiteServers implements AsyncDisposable {
  readonly #servers = new AsyncDisposableStack();
  readonly #delayMs: number;
  #hostCount = 0;
  #urlCount = 0;

  constructor(delayMs = 0) {
    this.#delayMs = delayMs;
  }

  /** Serves `directory` on a new loopback address, so that browsers and per-host limits treat it as a separate site. */
  async #serveSite(directory: string): Promise<string> {
    const hostIndex = this.#hostCount++;
    const host = `127.1.${Math.floor(hostIndex / 250)}.${(hostIndex % 250) + 1}`;
    return this.#servers.use(await serveDirectory(directory, { delayMs: this.#delayMs, host })).origin;
  }

  /** Serves the five apps and returns a function that generates unique page URLs for them in round-robin order. */
  async serveApps({ newSites = false } = {}): Promise<(count: number) => Promise<TargetPage[]>> {
    const apps = await buildApps();
    const origins = await Array.fromAsync(apps, ({ dir }) => this.#serveSite(dir));
    return (count) =>
      Array.fromAsync({ length: count }, async (_, index) => {
        const { name, dir, path, expected } = apps[index % apps.length]!;
        const origin = newSites ? await this.#serveSite(dir) : origins[index % apps.length];
        return {
          url: `${origin}${path}?visit=${this.#urlCount++}`,
          expected: name === 'swagger-ui' ? apiIntroduction : expected,
        };
      });
  }

  /** Serves a Debian documentation set, and returns its pages and the crawl that discovers them. */
  async serveDocs(name: keyof typeof docSets, limit = Infinity): Promise<Required<Workload>> {
    const { root, subdirectory } = docSets[name];
    if (!existsSync(join(root, 'index.html'))) {
      const setupScript = join(import.meta.dirname, '../../scripts/set-up.ts');
      execFileSync(process.execPath, [setupScript, '--for-tests'], { stdio: 'inherit' });
    }
    const baseUrl = `${await this.#serveSite(root)}/${subdirectory}`;
    const pages = readdirSync(join(root, subdirectory))
      .filter((file) => file.endsWith('.html'))
      .map((file) => {
        const leadingTexts = readFileSync(join(root, subdirectory, file), 'utf8').matchAll(/<(?:p|h1)>([^<&]+)/g);
        return { url: baseUrl + file, expected: selectExpectedText(Array.from(leadingTexts, ([, text]) => text!)) };
      })
      .filter(({ expected }) => expected);
    return { pages, crawl: { start: `${baseUrl}index.html`, limit: Math.min(limit, pages.length) } };
  }

  /** Serves saved WCXB pages. They reference external hosts, so they must not be loaded in a browser. */
  serveWcxb(directory: string): (count: number) => Promise<TargetPage[]> {
    const remainingPages = loadCorpus(directory).filter(({ reference }) => reference);
    return async (count) => {
      const samples = remainingPages.splice(0, count);
      const routes = samples.map((page) => [
        `/${page.id}`,
        { body: Buffer.from(page.readHtml()), delayMs: this.#delayMs },
      ]);
      const { origin } = this.#servers.use(await startSite(Object.fromEntries(routes)));
      return samples.map(({ id, reference }) => ({
        url: `${origin}/${id}`,
        expected: selectExpectedText(reference.split('\n')),
      }));
    };
  }

  [Symbol.asyncDispose](): Promise<void> {
    return this.#servers.disposeAsync();
  }
}
