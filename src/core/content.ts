import { hash } from 'node:crypto';
import type { PdfContent } from './pdf-content.ts';
import type { Warning } from './warning.ts';

export interface Link {
  /** Absolute and http(s), with its fragment. */
  url: string;
  text: string;
  /** The words around the link. Only with the `linkContext` extra. */
  context?: string;
  /** The page's further links to the same URL. Only with the `linkContext` extra. */
  otherOccurrences?: Pick<Link, 'text' | 'context'>[];
}

/** A heading, definition or PDF page that a URL fragment addresses. */
export interface Anchor {
  /** The index in `markdown` at which its block starts. */
  offset: number;
  /** The fragment without `#`: the element's `id` in the source page, or `page=N` in a PDF. */
  id: string;
}

export interface Chunk {
  content: string;
  headingPath: string[];
  tokenCount: number;
  /** The range of `markdown` that the chunk covers. */
  start: number;
  end: number;
  url: string;
}

export interface Table {
  headers: string[];
  rows: string[][];
}

export interface MicrodataItem {
  type: string[];
  id?: string;
  properties: Record<string, (string | MicrodataItem)[]>;
}

export interface Metadata {
  description?: string;
  language?: string;
  author?: string;
  published?: string;
  siteName?: string;
  canonicalUrl?: string;
  favicon?: string;
  /** Every `<meta>` by its name or property; one that repeats gives an array. */
  tags: Record<string, string | string[]>;
}

/** The extracted content of a page or a document. Optional fields are present when `extras` names them. */
export interface Content {
  /** The detected media type, such as `text/html`. */
  mediaType: string;
  title: string | null;
  markdown: string;
  metadata: Metadata;
  /** The same content as `markdown`, without markup. */
  text?: string;
  /** The same content as `markdown`, as HTML with absolute URLs and no scripts. */
  html?: string;
  /** The whole document, as served or as rendered. */
  rawHtml?: string;
  /** The links of the whole page, navigation included, each URL once. */
  links?: Link[];
  /** The image URLs of the whole page. */
  images?: string[];
  pdf?: PdfContent;
  /** Content that a site or a limit withheld. Read it through `listWarnings`, which adds `pdf.warning`. */
  warnings?: Warning[];
  /** The link targets in `markdown`, in order. Only with the `anchors` extra. */
  anchors?: Anchor[];
  structuredData?: { jsonLd: unknown[]; microdata: MicrodataItem[] };
  /** The values of the `fields` option. */
  data?: Record<string, unknown>;
  chunks?: Chunk[];
  /** The parts of `markdown` that match the query best. Absent if the page is within the limit, or nothing matches. */
  passages?: string;
  tables?: Table[];
  /** The outputs of the language model. */
  json?: unknown;
  summary?: string;
  answer?: string;
}

/** Returns the hex SHA-256 of the whole Markdown in UTF-8. */
export function computeContentHash({ markdown }: Pick<Content, 'markdown'>): string {
  return hash('sha256', markdown);
}
