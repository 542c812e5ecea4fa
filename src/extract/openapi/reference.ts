import type { Warning } from '../../core/warning.ts';
import { indexDocument, type DocumentIndex } from '../html/document-index.ts';
import { parseHtml } from '../html/parse.ts';
import { findDescendant, type Node, walkElements } from '../html/tree.ts';
import { removeInvisibleNodes, removeNodes } from '../html/visible.ts';
import { findOpenApiDocument, isApiViewer } from './locate.ts';
import { convertOpenApiToHtml } from './write.ts';

export interface ApiReference {
  /** The tree that is built from the OpenAPI document. */
  root: Node;
  warning?: Warning;
}

/** Below this size, the text around a viewer is its toolbar. */
const minSurroundingProseSize = 200;

/**
 * If the page displays an OpenAPI document, removes its viewer from `root` and returns the complete reference. The
 * viewer omits the fields of collapsed operations. Requires text sizes.
 */
export function extractApiReference(root: Node, documentIndex: DocumentIndex): ApiReference | undefined {
  const source = findOpenApiDocument(documentIndex);
  if (!source) return undefined;
  const viewers = new Set<Node>();
  walkElements(root, (node) => {
    if (isApiViewer(node)) viewers.add(node);
    return !viewers.has(node);
  });
  // Other pages fetch the document for one operation or for a search index.
  if (viewers.size === 0 && !source.isInline) return undefined;
  const { html, warning } = convertOpenApiToHtml(source.document);
  const referenceRoot = parseHtml(html);
  if (!referenceRoot) return undefined;
  removeInvisibleNodes(referenceRoot, indexDocument(referenceRoot), { rendered: false, preservedNodes: [] });
  if (!findDescendant(referenceRoot, ({ tag }) => tag === 'h2')) return undefined;
  removeNodes(root, viewers);
  if (root.size - root.linkSize < minSurroundingProseSize) removeNodes(root, new Set(root.children));
  return { root: referenceRoot, warning };
}
