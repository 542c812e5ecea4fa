import type { PdfBlockType } from '../../core/pdf-content.ts';
import type { Metadata } from '../../core/content.ts';

/** In points, with y growing downwards. */
export interface Box {
  x0: number;
  y0: number;
  x1: number;
  y1: number;
}

/** `large` is TeX's font of large mathematical symbols. */
export const Style = { bold: 1, italic: 2, mono: 4, math: 8, large: 16, diagonal: 32 } as const;

/** Adjacent words with the same baseline and style. */
export interface Run extends Box {
  text: string;
  baseline: number;
  size: number;
  style: number;
  /** The index in the page's drawing order. */
  order: number;
  /** Whether a space separates this run from the previous one. */
  hasLeadingSpace: boolean;
  /** Whether the file has a space character before this run, even across a line break. Set only for Korean text. */
  followsSpaceCharacter?: boolean;
  link: string | undefined;
  /** The OCR confidence, from 0 to 1. Undefined for native text. */
  confidence: number | undefined;
}

/** A page's text in one direction, in coordinates rotated so that it reads from left to right. */
export interface Layer {
  /** Clockwise quarter turns from the page as it is displayed. */
  rotation: number;
  runs: Run[];
}

export type PageProblem = 'damaged' | 'unmapped_text' | 'ocr_limit' | 'ocr_time' | 'ocr_unsure' | 'ocr_language';

/** A page's content before layout analysis. */
export interface RawPage {
  /** As displayed; 0 for a page that could not be opened. */
  width: number;
  height: number;
  /** The layer with most text comes first, and `rules` and `figures` share its coordinates. */
  layers: Layer[];
  /** Horizontal and vertical strokes. */
  rules: Box[];
  figures: Box[];
  links: string[];
  needsOcr: boolean;
  problem?: PageProblem;
}

export interface RawDocument {
  title: string | undefined;
  metadata: Metadata;
  totalPages: number;
  pages: RawPage[];
}

/** Runs that share a baseline, from left to right. Its size, style and baseline are those of most of its text. */
export interface Line extends Box {
  runs: Run[];
  text: string;
  baseline: number;
  size: number;
  /** The styles that nearly all of its text has. */
  style: number;
}

export type BlockKind = Exclude<PdfBlockType, 'text'> | 'paragraph' | 'list_item' | 'code' | 'footnote';

export interface Block extends Box {
  kind: BlockKind;
  lines: Line[];
  /** The `rotation` of its layer. */
  rotation: number;
  /** The bounding box of the containing column. */
  column: Box;
  /** A table's lines, indexed by row and column. A spanning cell is the same array at each of its positions. */
  rows?: Line[][][];
  /** A heading's level. */
  level?: number;
  /** The paragraph or table that this block continues after a column or page break. */
  previousPart?: Block;
}

/** The typography of the document's body text. */
export interface BodyText {
  size: number;
  /** The distance between baselines, in font sizes. */
  leading: number;
  bold: boolean;
}

/**
 * Creates a block with every field initialized, so that all blocks share one hidden class and accesses stay
 * monomorphic.
 */
export function createBlock(kind: BlockKind, lines: Line[], box: Box, column: Box = box): Block {
  return {
    kind,
    lines,
    x0: box.x0,
    y0: box.y0,
    x1: box.x1,
    y1: box.y1,
    rotation: 0,
    column,
    rows: undefined,
    level: undefined,
    previousPart: undefined,
  };
}
