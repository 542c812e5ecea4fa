export type PdfBlockType =
  | 'title'
  | 'section_header'
  | 'text'
  | 'table'
  | 'formula'
  | 'figure'
  | 'caption'
  | 'page_number'
  | 'page_header'
  | 'page_footer';

export interface PdfBlock {
  /** `p<page>.b<n>`, where `n` is `readingOrder`. */
  id: string;
  type: PdfBlockType;
  /** The type, or for `text` a finer one: `paragraph`, `list_item`, `code` or `footnote`. */
  label: string;
  /** Markdown. */
  content: string;
  /** Within the page, from 0. */
  readingOrder: number;
  /** `[x0, y0, x1, y1]` as fractions of the page, from its top left corner. */
  bbox: [number, number, number, number];
  /** The position of `content` in the document's Markdown, as `[start, end)` in UTF-16 units. Null when it was omitted. */
  markdownSpan: [number, number] | null;
  /** `full_page` is OCR of the whole page. */
  source: 'native_text' | 'full_page';
  /** From 0 to 1. Layout comes from rules, which measure no confidence. */
  confidence: { layout: null; ocr: number | null };
}

export interface PdfPageBlocks {
  pageNumber: number;
  /** In pixels at 200 dpi. Null for a page that could not be opened. */
  width: number | null;
  height: number | null;
  status: 'ok' | 'partial' | 'failed';
  items: PdfBlock[];
}

export interface PdfContent {
  /** Pages that were read. */
  numPages: number;
  totalPages: number;
  /** Names the pages within `maxPages` whose text is missing or incomplete, and why. */
  warning?: string;
  /** Only with the `pages` option. Page numbers start at 1. */
  pages?: { pageNumber: number; markdown: string }[];
  /** Only with the `blocks` option. */
  blocks?: PdfPageBlocks[];
}
