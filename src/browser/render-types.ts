import type { Failed } from '../core/failure.ts';
import type { BrowserOptions } from '../core/options.ts';
import type { BrowserEngine } from '../core/page.ts';
import type { FetchedDocument } from '../core/response.ts';
import type { Warning } from '../core/warning.ts';

export interface RenderRequest {
  /** The isolation key: renders of different accounts share no state, including caches. */
  account: string;
  /** The response to the browser's first request, so that the document is fetched only once. */
  document: FetchedDocument;
  /** The caller's request headers, with lowercase names. They are sent only to `headersOrigin`. */
  headers: Record<string, string>;
  headersOrigin: string;
  options: BrowserOptions;
  /** The time until the render's signal aborts. A page with content is captured before then, with a warning. */
  timeoutMs?: number;
  /** Waits for a host slot. Called for each main frame navigation after the first. */
  acquireHostSlot?: CheckNavigation;
}

export interface ActionOutput {
  screenshots: Uint8Array[];
  scrapes: { url: string; html: string }[];
  javascriptReturns: { type: string; value: unknown }[];
  pdfs: Uint8Array[];
}

export interface RenderedPage {
  /** The final URL, including its fragment. */
  url: string;
  status: number;
  engine: BrowserEngine;
  /** The flattened page: open shadow roots and same-origin frames are inlined, and CSS-hidden elements have `hidden`. */
  html: string;
  screenshot?: Uint8Array;
  actions?: ActionOutput;
  /** Content that the site or a limit withheld. */
  warnings?: Warning[];
}

/** The page navigated to a non-HTML resource. `follow` is its URL, for a static fetch. */
export interface NonHtmlNavigation {
  follow: string;
}

export type RenderResult = ({ ok: true } & (RenderedPage | NonHtmlNavigation)) | Failed;

/** Returns a failure if the browser must not load the document at `url`. */
export type CheckNavigation = (url: URL, signal: AbortSignal) => Promise<Failed | undefined>;
