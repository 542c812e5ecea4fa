import type { Content } from '../../core/content.ts';
import { createFailure } from '../../core/failure.ts';
import type { ExtractOptions } from '../../core/options.ts';
import type { Extraction, RenderDecision } from '../extraction.ts';
import { createTooManyNodesFailure } from '../limits.ts';
import { pruneToMainContent } from '../main-content/select.ts';
import { simplifyTree } from '../markdown/simplify.ts';
import { toText } from '../markdown/text.ts';
import { toAnchoredMarkdown, toMarkdown } from '../markdown/write.ts';
import { extractApiReference } from '../openapi/reference.ts';
import { compileSelectors, validateSelector } from '../selectors.ts';
import { markAnchors } from './anchors.ts';
import { addStructuredData, hasOnlyEmptyFields } from '../structured/structured-data.ts';
import { extractArticle } from './article.ts';
import { reconcileLabels } from './components/labels.ts';
import { inlineTemplates } from './inline-templates.ts';
import { getActiveScripts, classifyRenderNeed } from '../classifier/render-need.ts';
import { parseJsonLd, extractMetadata, getMetaRefresh } from './metadata.ts';
import { summarizeContent } from '../classifier/content-summary.ts';
import { parseHtml } from './parse.ts';
import { detectBlockPage } from '../classifier/block-page.ts';
import { createContinuationWarnings, findContinuations } from '../classifier/remaining-content.ts';
import { serializeHtml } from './serialize.ts';
import { indexDocument } from './document-index.ts';
import { findDescendant, computeTextSizes, Node, getNormalizedText, walkElements } from './tree.ts';
import { collectImageUrls, collectLinks, createUrlResolver } from './urls.ts';
import { removeInvisibleNodes, removeNodes } from './visible.ts';

export interface PageInput {
  url: string | undefined;
  options: ExtractOptions;
  rendered?: boolean;
  xhtml?: boolean;
}

/** Extracts the metadata, links, render decision and content from one parse of `html`. */
export function extractHtml(html: string, { url, options, rendered = false, xhtml }: PageInput): Extraction {
  const selectorError = [...options.keep, ...options.remove].map(validateSelector).find(Boolean);
  if (selectorError) return createFailure('invalid_parameter', selectorError);
  const root = parseHtml(html, xhtml);
  if (!root) return createTooManyNodesFailure();

  const documentIndex = indexDocument(root);
  const resolveUrl = createUrlResolver(url, documentIndex.base?.attrs.href);
  const jsonLdNodes = parseJsonLd(documentIndex);
  const { title, metadata } = extractMetadata(documentIndex, jsonLdNodes, resolveUrl);
  const content: Content = { mediaType: 'text/html', title, markdown: '', metadata };
  const extras = new Set(options.extras);
  inlineTemplates(root, documentIndex);
  if (options.fields || extras.has('structuredData')) {
    const result = addStructuredData(content, root, documentIndex, options, resolveUrl);
    if (!result.ok) return result;
  }
  if (extras.has('rawHtml')) content.rawHtml = html;
  if (extras.has('links') || extras.has('linkContext'))
    content.links = collectLinks(root, resolveUrl, extras.has('linkContext'));
  if (extras.has('images')) content.images = collectImageUrls(root, resolveUrl);
  // Match selectors before any node is removed, because they are written against the original document.
  const keepMatches = selectOutermost(root, options.keep);
  const removeMatches = new Set(selectOutermost(root, options.remove));
  if (extras.has('anchors')) markAnchors(root);

  const continuations = options.keep.length > 0 ? [] : findContinuations(root, documentIndex, url, resolveUrl);
  const labels = removeInvisibleNodes(root, documentIndex, { rendered, preservedNodes: keepMatches });
  const summary = summarizeContent(root);
  const refresh = rendered ? undefined : getMetaRefresh(documentIndex, resolveUrl, url);
  const blockPageFailure = detectBlockPage(documentIndex, summary, url);
  if (blockPageFailure) return blockPageFailure;
  if (refresh && refresh.delaySeconds <= (summary.proseSize < 500 ? 15 : 1)) return { redirect: refresh.url };
  const apiReference = options.keep.length === 0 ? extractApiReference(root, documentIndex) : undefined;
  const renderDecision: RenderDecision =
    rendered || apiReference
      ? { staticReason: rendered ? 'rendered' : 'content_in_html' }
      : classifyRenderNeed(documentIndex, summary, url, resolveUrl);
  const firstHeading = content.title
    ? undefined
    : findDescendant(apiReference?.root ?? root, ({ tag }) => tag === 'h1');
  if (firstHeading) content.title = getNormalizedText(firstHeading) || null;

  if (removeMatches.size > 0) removeNodes(root, removeMatches);
  let contentRoot = root;
  if (options.keep.length > 0) contentRoot = groupSelectedNodes(root, keepMatches);
  else if (options.mode === 'article') contentRoot = extractArticle(root);
  else if (options.mode === 'main') {
    pruneToMainContent(root, { url, title: content.title ?? '', metadata, jsonLdNodes });
    reconcileLabels(labels);
  }
  const warnings = createContinuationWarnings(continuations, contentRoot);
  if (apiReference?.warning) warnings.push(apiReference.warning);
  if (warnings.length > 0) content.warnings = warnings;
  if (apiReference) contentRoot.append(apiReference.root);
  const anchorIds = extras.has('anchors') ? new Map<Node, string>() : undefined;
  const document = simplifyTree(contentRoot, { ...options, resolve: resolveUrl, anchorIds });
  if (anchorIds) Object.assign(content, toAnchoredMarkdown(document, anchorIds));
  else content.markdown = toMarkdown(document);
  if (extras.has('text')) content.text = toText(document);
  if (extras.has('html')) content.html = serializeHtml(document);

  const hasUnmatchedSelectors = hasOnlyEmptyFields(content) || (!content.markdown && options.keep.length > 0);
  if (hasUnmatchedSelectors && !rendered && !renderDecision.needsBrowser && getActiveScripts(documentIndex).length > 0)
    return { ok: true, content, needsBrowser: 'selector_not_found' };
  if (!content.markdown && !renderDecision.needsBrowser) {
    if (options.mayBeEmpty || (options.fields && !hasOnlyEmptyFields(content)))
      return { ok: true, content, ...renderDecision };
    if (options.keep.length > 0 && keepMatches.length === 0) {
      return createFailure(
        'invalid_parameter',
        `No element matches the \`keep\` selectors ${JSON.stringify(options.keep.join(', '))}.`,
      );
    }
    const isEmptiedBySelectors = summary.size > 0 && options.keep.length + removeMatches.size > 0;
    return createFailure(
      'unsupported_content',
      isEmptiedBySelectors ? 'The `keep` and `remove` selectors leave no content.' : 'The page has no content.',
    );
  }
  return { ok: true, content, ...renderDecision };
}

/** Returns the elements that match `selectors` and have no matching ancestor. */
function selectOutermost(root: Node, selectors: string[]): Node[] {
  const selectedNodes: Node[] = [];
  if (selectors.length === 0) return selectedNodes;
  const matchesSelector = compileSelectors(selectors);
  walkElements(root, (node) => {
    if (!matchesSelector(node)) return true;
    selectedNodes.push(node);
    return false;
  });
  return selectedNodes;
}

/**
 * Returns a new root with each of `selectedNodes` that is still below `root` as a separate block. Sibling list items
 * and table rows share one list or table.
 */
function groupSelectedNodes(root: Node, selectedNodes: Node[]): Node {
  const selectedSet = new Set(selectedNodes);
  const outputRoot = new Node('#root');
  let group: Node | undefined;
  let groupParent: Node | undefined;
  walkElements(root, (node) => {
    if (!selectedSet.has(node)) return true;
    const wrapperTag = getWrapperTag(node);
    if (!group || wrapperTag === 'div' || node.parent !== groupParent) {
      group = new Node(wrapperTag);
      outputRoot.append(group);
    }
    groupParent = node.parent;
    group.children.push(node);
    return false;
  });
  computeTextSizes(outputRoot);
  return outputRoot;
}

function getWrapperTag(node: Node): string {
  if (node.tag === 'li') return node.parent?.tag ?? 'ul';
  return /^t(?:r|body|head)$/.test(node.tag) ? 'table' : 'div';
}
