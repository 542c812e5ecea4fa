import { createHash } from 'node:crypto';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';

/** A page with its ground truth: a `reference` text in WCXB, and `snippets` in Trafilatura's multilingual set. */
export interface Sample {
  id: string;
  url: string | undefined;
  /** WCXB's page type, or `multilingual`. */
  type: string;
  /** The reference main content. Empty for pages that need a browser, and in the multilingual set. */
  reference: string;
  /** Snippets of the main content, and snippets of boilerplate. */
  snippets?: { expected: string[]; forbidden: string[] };
  domain: string;
  /** 0 to 19, the same for every page of a domain in both corpora. */
  bucket: number;
  isHeldOut: boolean;
  readHtml(): string;
}

/**
 * Loads WCXB (`html/ID.html.gz` and `ground-truth/ID.json`) or the multilingual set (`ID.html.gz` and `ID.json`),
 * depending on the layout of `directory`.
 */
export function loadCorpus(directory: string): Sample[] {
  const isWcxb = existsSync(join(directory, 'ground-truth'));
  const labelDirectory = join(directory, isWcxb ? 'ground-truth' : '');
  return readdirSync(labelDirectory)
    .filter((file) => file.endsWith('.json'))
    .toSorted()
    .map((file) => {
      const id = file.replace(/\.json$/, '');
      const groundTruth = JSON.parse(readFileSync(join(labelDirectory, file), 'utf8'));
      const url = parseSourceUrl(groundTruth.url ?? '');
      const type = isWcxb ? (groundTruth._internal?.page_type?.primary ?? 'unknown') : 'multilingual';
      const domain = url ? getDomainLabel(url.hostname) : id;
      const bucket = createHash('sha256').update(domain).digest().readUInt32BE() % 20;
      return {
        id,
        url: url?.pathname === unknownPath ? undefined : url?.href,
        type: type === 'category' ? 'collection' : type,
        reference: groundTruth.ground_truth?.main_content ?? '',
        snippets: isWcxb ? undefined : { expected: groundTruth.with, forbidden: groundTruth.without },
        domain,
        bucket,
        isHeldOut: bucket < 4,
        readHtml: () => gunzipSync(readFileSync(join(directory, isWcxb ? 'html' : '', `${id}.html.gz`))).toString(),
      };
    });
}

const unknownPath = '/unknown-path';

/** Returns the original URL of an archived page, and the host of a page that is named like `hard::example.com-news.html`. */
function parseSourceUrl(source: string): URL | null {
  const host = /^\w+::(?:blog\.)?([^.]+\.[a-z]+)/.exec(source)?.[1];
  if (host) return URL.parse(`https://${host}${unknownPath}`);
  return URL.parse(source.replace(/^https:\/\/web\.archive\.org\/web\/\w+\/(?:https?:\/\/)?/, 'https://'));
}

/**
 * Returns `example` for both `shop.example.co.uk` and `www.example.com`, so that no site is in both the training and
 * the held-out set.
 */
function getDomainLabel(host: string): string {
  return (
    host
      .replace(/(?:\.(?:com?|org|net|gov|ac|edu))?\.[a-z]+$/, '')
      .split('.')
      .at(-1) ?? host
  );
}

export function tokenizeWords(text: string): string[] {
  return text.toLowerCase().match(/[\p{L}\p{N}_]+/gu) ?? [];
}

export function countOccurrences(items: string[]): Map<string, number> {
  const counts = new Map<string, number>();
  for (const item of items) counts.set(item, (counts.get(item) ?? 0) + 1);
  return counts;
}

/** Returns the size of the intersection of two multisets. */
export function countOverlap(left: string[], right: string[]): number {
  const rightCounts = countOccurrences(right);
  return countOccurrences(left)
    .entries()
    .reduce((sum, [item, count]) => sum + Math.min(count, rightCounts.get(item) ?? 0), 0);
}
