import { findConsentBanners, isDialog } from './consent.ts';
import { convertComponents, isPossibleComponent } from './components/convert.ts';
import { convertMermaid, convertSvgDiagram } from './components/diagrams.ts';
import type { Labels } from './components/labels.ts';
import { convertProductOptions } from './components/product-options.ts';
import { isDecoration, isHidden, isPossibleDecoration } from './hidden.ts';
import { StyleResolver } from './style-resolver.ts';
import { Trait } from './traits.ts';
import { convertDelimitedMath, convertMathElement } from './math.ts';
import { normalizeElement } from './normalize-elements.ts';
import type { DocumentIndex } from './document-index.ts';
import {
  getClassAttribute,
  findClosest,
  findDescendant,
  headingTags,
  computeTextSizes,
  createNameSet,
  type Node,
  pruneTree,
  sumChildSizes,
  getRawText,
  getRole,
  getNormalizedText,
} from './tree.ts';
import { getImageSource } from './urls.ts';

const metadataTags = createNameSet('#comment style template title meta link base');
/** Removed unless a conversion changes their tag. */
const nonContentTags = createNameSet(
  'script svg canvas iframe frame noframes noembed embed audio video select datalist textarea map rp rt',
);
const controlTags = createNameSet('button input select textarea');
const labelTags = new Set([...headingTags, ...createNameSet('dt summary th')]);
const panelClassPattern =
  /accordion|collaps|tab-?(?:pane|panel|content|item)|tabs|faq|answer|spoiler|toggle|expand|more|description/i;

/**
 * Removes the nodes that a user can neither see nor expand, converts components to basic HTML, and computes text sizes.
 * `preservedNodes` are retained even if hidden. Returns the labels of the components.
 */
export function removeInvisibleNodes(
  root: Node,
  documentIndex: DocumentIndex,
  { rendered, preservedNodes }: { rendered: boolean; preservedNodes: Node[] },
): Labels {
  const hiddenNodes: Node[] = [];
  /** The subset of `hiddenNodes` that a script file may display by changing a class. */
  const toggleableNodes = new Set<Node>();
  const controls: Node[] = [];
  const decorations: Node[] = [];
  const components: Node[] = [];
  const ariaControlledIds = new Set<string>();
  const styleResolver = new StyleResolver(documentIndex, rendered);
  const collapsedPanels = new Set<Node>();
  /** The last control with `aria-expanded="false"`, until a text node outside it follows. */
  let pendingToggle: Node | undefined;
  pruneTree(root, (node) => {
    const { attrs } = node;
    if (node.tag === '#text') {
      if (pendingToggle && node.text.trim() && !findClosest(node, (ancestor) => ancestor === pendingToggle))
        pendingToggle = undefined;
      return false;
    }
    if (metadataTags.has(node.tag)) return true;
    const isHiddenByStylesheet = styleResolver.resolveStyle(node);
    convertMathElement(node);
    normalizeElement(node);
    if (node.traits & Trait.mermaid) convertMermaid(node);
    if (node.tag === 'svg') convertSvgDiagram(node);
    else if (node.tag === 'select') convertProductOptions(node, documentIndex);
    if (controlTags.has(node.tag) && attrs.type !== 'hidden' && node.parent) node.parent.controlCount++;
    if (nonContentTags.has(node.tag) || (rendered && node.tag === 'noscript')) return true;
    if (node.tag === 'input') return attrs.type !== 'checkbox';
    if (node.tag === 'button' || node.tag === 'a' || getRole(node) === 'button') controls.push(node);
    if (node.tag === '#math') return false;
    if (isHidden(node) || (isHiddenByStylesheet && !(node.traits & Trait.mermaid))) {
      hiddenNodes.push(node);
      if (styleResolver.hasScriptFile && !isHidden(node)) toggleableNodes.add(node);
      if (pendingToggle) collapsedPanels.add(node);
    } else if (isPossibleDecoration(node)) decorations.push(node);
    if (isPossibleComponent(node)) components.push(node);
    if (node.hasUncommonAttribute) {
      if (attrs['aria-controls']) ariaControlledIds.add(attrs['aria-controls']);
      if (attrs['aria-expanded'] === 'false' && labelTags.has(node.parent?.tag ?? '')) pendingToggle = node;
    }
    return false;
  });
  convertDelimitedMath(root, documentIndex.scripts);
  computeTextSizes(root);

  const nodesToRemove = findConsentBanners(controls);
  for (const node of controls) if (node.tag === 'button' && !isContentButton(node)) nodesToRemove.add(node);
  for (const node of decorations) if (isDecoration(node)) nodesToRemove.add(node);
  const labels = convertComponents(components, documentIndex, nodesToRemove);
  const noscripts = rendered ? [] : documentIndex.noscripts;
  const visibleSize = root.size - sumOutermostSizes([...hiddenNodes, ...noscripts]);
  for (const node of hiddenNodes) {
    const hasToggle =
      collapsedPanels.has(node) ||
      ariaControlledIds.has(node.attrs.id ?? '') ||
      (toggleableNodes.has(node) && isCollapsedText(node));
    if (!isExpandable(node, hasToggle) && !isCloakedContent(node, visibleSize)) nodesToRemove.add(node);
  }
  const redundantNoscriptsByParent = new Map<Node, Set<Node>>();
  for (const node of noscripts) {
    const isRedundant = (parent = root): boolean =>
      redundantNoscriptsByParent.getOrInsertComputed(parent, findRedundantNoscripts).has(node);
    const shouldRemove = node.size > 0 ? !isNoscriptContent(node, visibleSize) : isRedundant(node.parent);
    if (shouldRemove) nodesToRemove.add(node);
  }
  for (const node of preservedNodes) {
    for (let ancestor: Node | undefined = node; ancestor; ancestor = ancestor.parent) nodesToRemove.delete(ancestor);
  }
  removeNodes(root, nodesToRemove, labels.keys());
  return labels;
}

/** Removes `nodes` from the tree, and updates the text sizes of their ancestors and of `changedNodes` and theirs. */
export function removeNodes(root: Node, nodes: ReadonlySet<Node>, changedNodes: Iterable<Node> = []): void {
  const staleNodes = new Set<Node>();
  for (const start of [...nodes, ...changedNodes]) {
    for (let node: Node | undefined = start; node && !staleNodes.has(node); node = node.parent) staleNodes.add(node);
  }
  const updateNode = (node: Node): void => {
    node.children = node.children.filter((child) => !nodes.has(child));
    for (const child of node.children) if (child.tag !== '#math' && staleNodes.has(child)) updateNode(child);
    sumChildSizes(node);
  };
  updateNode(root);
}

/** Returns whether a click would reveal the hidden `node`, such as an accordion or tab panel. */
function isExpandable(node: Node, hasToggle: boolean): boolean {
  const { attrs } = node;
  if (attrs.hidden === 'until-found' || attrs.role === 'tabpanel' || attrs.role === 'region') return true;
  if (isDialog(node) || attrs.role === 'menu' || node.linkSize > node.size / 2) return false;
  return hasToggle || (node.size > 40 && panelClassPattern.test(getClassAttribute(node)));
}

/** Returns whether the hidden `node` is the rest of a text or the answer to a question, and not a status message. */
function isCollapsedText(node: Node): boolean {
  if (node.size > 300) return true;
  const siblings = node.parent?.children ?? [];
  const previous =
    siblings.length < 10 ? siblings.slice(0, siblings.indexOf(node)).findLast(({ size }) => size > 0) : undefined;
  return previous !== undefined && previous.size < 200 && /[?？؟]\W*$/.test(getNormalizedText(previous));
}

/** Returns whether the hidden `node` is the main content, cloaked until a script has run. */
function isCloakedContent(node: Node, visibleSize: number): boolean {
  if (node.tag === 'html' || node.tag === 'body') return true;
  if (isDialog(node)) return false;
  const main = node.size > 100 ? findClosest(node, ({ tag }) => tag === 'main') : undefined;
  if (main && main.size - node.size < Math.min(100, node.size / 5)) return true;
  const isContentElement = ({ tag }: Node): boolean => tag === 'main' || tag === 'article' || tag === 'h1';
  const proseSize = node.size - node.linkSize;
  if (proseSize > visibleSize * 3 && proseSize > 200) return true;
  return proseSize > visibleSize && (isContentElement(node) || !!findDescendant(node, isContentElement));
}

/**
 * Returns whether `noscript` contains the main content. Forums serve their posts there, but most pages only a
 * "JavaScript required" notice.
 */
function isNoscriptContent(noscript: Node, visibleSize: number): boolean {
  if (noscript.size < visibleSize / 2 || noscript.size < 100) return false;
  return noscript.size > 600 || !/javascript|browser/i.test(getRawText(noscript));
}

/**
 * Returns the `<noscript>` children that duplicate an image or are tracking pixels. Excludes those that follow a
 * lazy-loading placeholder.
 */
function findRedundantNoscripts({ tag, children }: Node): Set<Node> {
  const candidates = children.filter((child) => child.tag === 'img' || child.tag === 'noscript');
  const hasImage =
    tag === 'head' ||
    tag === 'body' ||
    candidates.some((candidate) => candidate.tag === 'img' && getImageSource(candidate));
  const isPlaceholder = (candidate: Node | undefined): boolean =>
    candidate?.tag === 'img' && !getImageSource(candidate);
  return new Set(hasImage ? candidates.filter((_, index) => !isPlaceholder(candidates[index - 1])) : []);
}

/** Returns whether the text of `button` is content, such as an accordion's question, and not the name of an action. */
function isContentButton(button: Node): boolean {
  const { parent } = button;
  if (button.size > 40 || button.attrs.role === 'tab' || parent?.tag === 'a') return true;
  if (parent && findClosest(parent, ({ tag }) => labelTags.has(tag))?.size === button.size) return true;
  const isText = (node: Node | undefined): boolean => node?.tag === '#text' && node.size > 0;
  if (parent?.tag !== 'div' && isText(parent?.children[0]) && isText(parent?.children.at(-1))) return true;
  return (
    !!findDescendant(button, ({ tag }) => headingTags.has(tag)) ||
    /[?？؟]$/.test(getNormalizedText(button)) ||
    (button.attrs['aria-expanded'] !== undefined && button.size > 15)
  );
}

function sumOutermostSizes(nodes: Node[]): number {
  const nodeSet = new Set(nodes);
  return nodes.reduce(
    (sum, node) => (findClosest(node.parent, (ancestor) => nodeSet.has(ancestor)) ? sum : sum + node.size),
    0,
  );
}
