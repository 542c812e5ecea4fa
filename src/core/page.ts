import type { Content } from './content.ts';
import type { Result } from './failure.ts';

/** The blob path, `prefix/name`, of a screenshot or a printed PDF. */
export type FilePath = string;

export const browserEngines = ['chromium', 'lightpanda'] as const;

export type BrowserEngine = (typeof browserEngines)[number];

export interface ActionResults<File> {
  screenshots: File[];
  scrapes: { url: string; html: string }[];
  javascriptReturns: { type: string; value: unknown }[];
  pdfs: File[];
}

export const changeStatuses = ['new', 'changed', 'unchanged', 'removed'] as const;

export type ChangeStatus = (typeof changeStatuses)[number];

/** A hunk of a unified diff. Each of `lines` starts with `+`, `-` or a space. */
export interface DiffHunk {
  oldStart: number;
  oldLines: number;
  newStart: number;
  newLines: number;
  lines: string[];
}

/** How a page differs from its snapshot in a baseline. */
export interface PageChange {
  status: ChangeStatus;
  previousFetchedAt?: number;
  /** In a crawl: the final URL of a tracked page that now redirects to this one. */
  previousUrl?: string;
  /** In a crawl: no link or sitemap led to the page, only the baseline. */
  isUnlinked?: boolean;
  diff?: DiffHunk[];
}

/** The result of reading one page. Job results and the cache store it as JSON. */
export interface Page {
  /** After redirects. */
  finalUrl: string;
  status: number;
  content: Content;
  rendered: boolean;
  /** The browser that rendered it. Absent after a static read, and in data of format 1. */
  engine?: BrowserEngine;
  /** Why it was rendered, or why that was not needed, such as `empty_shell`. */
  reason: string;
  /** When it was read from the site. Absent in data of format 1. */
  fetchedAt?: number;
  /** When it was stored, if it came from the cache. */
  cachedAt?: number;
  screenshot?: FilePath;
  actions?: ActionResults<FilePath>;
  /** Present with `ReadOptions.tracking`. A removed page has empty content. */
  change?: PageChange;
}

export type ReadResult = Result<{ page: Page; credits: number }>;
