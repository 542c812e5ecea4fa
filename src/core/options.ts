import type { LlmOptions } from './llm-options.ts';

/** Options of the conversion from bytes to Markdown. */
export interface ExtractOptions {
  /** `main`: the main content of any kind of page. `article`: Mozilla's Readability. `full`: the whole page. */
  mode: 'main' | 'article' | 'full';
  /** CSS selectors. If there are any, the matching elements are the content, regardless of `mode`. */
  keep: string[];
  /** CSS selectors of elements to exclude. */
  remove: string[];
  /** When false, a link is written as its text alone. */
  links: boolean;
  /** When false, images are omitted. */
  images: boolean;
  /** The optional fields of `Content` to fill in. */
  extras: Extra[];
  pdf: PdfOptions;
  /** Named CSS selectors, whose values become `Content.data`. */
  fields?: FieldSelectors;
  /** Empty content is not a failure, because the caller needs the page's links or screenshot. */
  mayBeEmpty?: boolean;
  /** Refuses an image instead of running OCR on it. A crawl sets it for the pages that it discovers. */
  skipImages?: true;
}

export type Extra = 'text' | 'html' | 'rawHtml' | 'links' | 'linkContext' | 'images' | 'anchors' | 'structuredData';

export interface FieldSelector {
  selector: string;
  /** Return every match as a list, instead of the first. */
  all?: boolean;
  /** Return this attribute instead of the text. */
  attribute?: string;
  /** Return a URL attribute as written, instead of absolute. */
  raw?: boolean;
  /** Return an object of these fields, evaluated inside the match. */
  fields?: FieldSelectors;
}

export type FieldSelectors = Record<string, FieldSelector>;

/** The outputs that are computed from a page's Markdown. Chunks and passages need the `anchors` extra for their URLs. */
export interface DerivedOptions {
  chunkTokens?: number;
  passages?: {
    /** In a job with instructions, the worker sets it from them, since they are stored only encrypted. */
    query?: string;
    maxChars: number;
    /** Select passages even if the whole page is within `maxChars`. */
    alwaysSelect?: boolean;
  };
  tables?: boolean;
}

export interface PdfOptions {
  maxPages?: number;
  pages: boolean;
  blocks: boolean;
}

export interface ScreenshotOptions {
  fullPage: boolean;
  /** 1 to 100 gives a JPEG of that quality; the default is a PNG. */
  quality?: number;
  viewport?: { width: number; height: number };
}

export type Action =
  | { type: 'wait'; milliseconds?: number; selector?: string }
  | { type: 'click'; selector: string; all?: boolean }
  | { type: 'write'; text: string; selector?: string }
  | { type: 'press'; key: string }
  | { type: 'scroll'; direction: 'up' | 'down'; selector?: string }
  | ({ type: 'screenshot' } & ScreenshotOptions)
  | { type: 'scrape' }
  | { type: 'pdf'; format?: string; landscape?: boolean; scale?: number }
  | { type: 'executeJavascript'; script: string };

/** Options of the render. Setting any of them requires a browser. */
export interface BrowserOptions {
  /** A CSS selector that must match before the page is read. */
  waitFor?: string;
  /** Time to wait after the content is stable. */
  waitMs?: number;
  /** A phone's viewport and touch input. The User-Agent stays ours. */
  mobile?: boolean;
  screenshot?: ScreenshotOptions;
  actions?: Action[];
}

export interface TrackingOptions {
  /** The name of the account's baseline. */
  name: string;
  /** Compute the diff of a changed page. */
  diff?: boolean;
  /** Store the time of every read, for `PageChange.previousFetchedAt`. Otherwise HTTP 304 writes no record. */
  recordsEveryRead?: boolean;
  /** Identify a page by its final URL instead of the requested one. A crawl sets it. */
  byFinalUrl?: boolean;
}

/** The options of one read, shared by every API. */
export interface ReadOptions {
  render: 'auto' | 'always' | 'never';
  timeoutMs: number;
  /** The caller's own request headers, with lower-case names. They are sent only to the origin of the requested URL. */
  headers: Record<string, string>;
  /** The maximum age of a cached page that may be returned. */
  maxAgeMs: number;
  /** Whether a fresh page is cached for later reads that set `maxAgeMs`. */
  storeInCache: boolean;
  extract: ExtractOptions;
  browser: BrowserOptions;
  derived?: DerivedOptions;
  tracking?: TrackingOptions;
  llm?: LlmOptions;
}

export const defaultExtractOptions: ExtractOptions = {
  mode: 'main',
  keep: [],
  remove: [],
  links: true,
  images: true,
  extras: [],
  pdf: { pages: false, blocks: false },
};

export const defaultReadOptions: ReadOptions = {
  render: 'auto',
  timeoutMs: 30_000,
  headers: {},
  maxAgeMs: 0,
  storeInCache: true,
  extract: defaultExtractOptions,
  browser: {},
};

/** Returns whether the options require a browser, regardless of the classifier. */
export function requiresBrowser({ render, browser }: ReadOptions): boolean {
  const { actions, ...otherOptions } = browser;
  return render === 'always' || Boolean(actions?.length) || Object.values(otherOptions).some(Boolean);
}

/** Returns whether the caller's headers or actions may make the page private, so that no cache or tab may retain it. */
export function hasCredentialsOrActions(headers: Record<string, string>, { actions = [] }: BrowserOptions): boolean {
  return Object.keys(headers).length > 0 || actions.length > 0;
}
