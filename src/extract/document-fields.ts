import type { Content } from '../core/content.ts';
import type { Extra } from '../core/options.ts';
import { serializeHtml } from './html/serialize.ts';
import { type Node, getNormalizedText } from './html/tree.ts';
import { toText } from './markdown/text.ts';

export function findTitle(document: Node): string | null {
  const heading = document.children.find((node) => node.tag === 'h1');
  return heading ? getNormalizedText(heading) : null;
}

/** Returns whether `buildExtras` reads the tree for `extras`. */
export function needsTree(extras: Set<Extra>): boolean {
  return extras.has('text') || extras.has('html') || extras.has('rawHtml');
}

/** Builds the requested `extras`. A document has no source HTML and no image URLs, so `rawHtml` equals `html`. */
export function buildExtras(document: Node, extras: Set<Extra>): Partial<Content> {
  return {
    ...(extras.has('text') && { text: toText(document) }),
    ...(extras.has('html') && { html: serializeHtml(document) }),
    ...(extras.has('rawHtml') && { rawHtml: serializeHtml(document) }),
    ...(extras.has('images') && { images: [] }),
  };
}
