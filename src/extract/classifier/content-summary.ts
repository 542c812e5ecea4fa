import { isDialog } from '../html/consent.ts';
import {
  findDescendant,
  createNameSet,
  type Node,
  collapseWhitespace,
  getNormalizedText,
  getRole,
  blockTags,
} from '../html/tree.ts';

/** The visible content outside boilerplate landmarks. Independent of the extraction options. */
export interface ContentSummary {
  /** Size of all text, as `computeTextSize` counts it. */
  size: number;
  /** Size of the text outside links and form labels. */
  proseSize: number;
  imageCount: number;
  /** A prefix of the text, with at most 8,000 characters. */
  text: string;
  /** Text of the first non-empty `h1` or `h2`. */
  heading: string;
  elements: Node[];
}

const boilerplateTags = createNameSet('nav aside footer head');
const boilerplateRoles = createNameSet('navigation banner contentinfo complementary search menu menubar');

/**
 * Returns whether the tag or ARIA role marks `node` as navigation, a dialog or other boilerplate. With `isInContent`, a
 * `header`, `footer` or `aside` element is part of the content.
 */
export function isBoilerplateLandmark(node: Node, isInContent: boolean): boolean {
  const role = getRole(node);
  if ((role && boilerplateRoles.has(role)) || node.tag === 'nav' || isDialog(node)) return true;
  return !isInContent && (boilerplateTags.has(node.tag) || node.tag === 'header');
}

export function isContentLandmark(node: Node): boolean {
  return node.tag === 'main' || node.tag === 'article' || getRole(node) === 'main';
}

/** An unclosed <header> or <nav> contains the rest of the page and must not be skipped as boilerplate. */
function containsMainContent(node: Node, root: Node): boolean {
  return (
    (node.size - node.linkSize > Math.max(1000, root.size / 2) &&
      (node.tag !== 'footer' || !!findDescendant(node, ({ tag }) => tag === 'h1'))) ||
    !!findDescendant(node, ({ tag }) => tag === 'main')
  );
}

export function summarizeContent(root: Node): ContentSummary {
  const summary: ContentSummary = { size: 0, proseSize: 0, imageCount: 0, text: '', heading: '', elements: [] };
  const visitNode = (node: Node, isInContent: boolean, isProse: boolean): void => {
    if (node.tag === '#text' || node.tag === '#math') {
      summary.size += node.size;
      if (isProse) summary.proseSize += node.size;
      if (summary.text.length < 4000) summary.text += node.size > 0 ? node.text : ' ';
      return;
    }
    if (isBoilerplateLandmark(node, isInContent) && !containsMainContent(node, root)) return;
    summary.elements.push(node);
    if (node.tag === 'img') summary.imageCount++;
    if (node.tag === 'h1' || node.tag === 'h2') summary.heading ||= getNormalizedText(node);
    if (summary.text.length < 4000 && blockTags.has(node.tag)) summary.text += ' ';
    const isLabel = node.tag === 'label' || (node.tag === 'a' && node.attrs.href !== undefined);
    const areChildrenInContent = isInContent || isContentLandmark(node);
    for (const child of node.children) visitNode(child, areChildrenInContent, isProse && !isLabel);
  };
  visitNode(root, false, true);
  summary.text = collapseWhitespace(summary.text.slice(0, 8000));
  return summary;
}
