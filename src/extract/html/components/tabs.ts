import {
  createTextNode,
  findDescendant,
  getNormalizedText,
  headingTags,
  isElement,
  type Node,
  walkElements,
} from '../tree.ts';
import { codeTitleAttribute, isValidCodeTitle } from './code-frames.ts';
import { type Labels, prependLabel } from './labels.ts';

/** Bounds the siblings that are searched for panels. */
const maxSiblings = 200;
/** Several tab lists may reference one panel. The first labels it. */
const visitedPanels = new WeakSet<Node>();

/**
 * Moves each label of `tabList` to the start of its panel. Returns true if it found panels, so that the list can be
 * removed.
 */
export function labelTabPanels(tabList: Node, ids: Map<string, Node>, labels: Labels): boolean {
  const tabs = findTabs(tabList);
  // An element such as `div.tabs` may contain the panels too.
  if (tabs.length === 0 || tabs.reduce((sum, tab) => sum + tab.size, 0) < tabList.size) return false;
  let panels = tabs.map((tab) => findReferencedPanel(tab, ids));
  if (!panels.some(Boolean)) panels = findAdjacentPanels(tabList, tabs);
  if (!panels.some((panel) => panel?.size)) return false;
  tabs.forEach((tab, index) => {
    const panel = panels[index];
    if (!panel || visitedPanels.has(panel)) return;
    visitedPanels.add(panel);
    panel.addAttributes({ role: 'tabpanel' });
    const text = getNormalizedText(tab) || tab.attrs['aria-label'];
    if (!text || panel.size === 0) return;
    const pre = tabs.length === 1 ? findDescendant(panel, ({ tag }) => tag === 'pre') : undefined;
    if (pre && pre.size > panel.size / 2 && isValidCodeTitle(text) && !pre.attrs[codeTitleAttribute]) {
      pre.addAttributes({ [codeTitleAttribute]: text });
      return;
    }
    const firstText = findDescendant(panel, ({ tag, size }) => size > 0 && (tag === '#text' || headingTags.has(tag)));
    if (firstText?.tag !== '#text' && firstText?.size === tab.size && getNormalizedText(firstText) === text) return;
    prependLabel(panel, [createTextNode(text)], labels);
  });
  return true;
}

function findTabs(tabList: Node): Node[] {
  const tabs: Node[] = [];
  if (tabList.size > 2000) return tabs;
  walkElements(tabList, (node) => {
    const isTab = node.attrs.role === 'tab' || node.tag === 'label' || node.tag === 'button' || node.tag === 'a';
    if (isTab) tabs.push(node);
    return !isTab;
  });
  return tabs;
}

function findReferencedPanel({ attrs }: Node, ids: Map<string, Node>): Node | undefined {
  const fragment = [attrs['data-bs-target'], attrs['data-target'], attrs.href].find((value) => value?.startsWith('#'));
  const panel = ids.get(attrs['aria-controls'] ?? '') ?? ids.get(fragment?.slice(1) ?? '');
  // A fragment may address a heading further down the page.
  return panel && /^(?:div|section|article|li|.+-.+)$/.test(panel.tag) ? panel : undefined;
}

/** Returns the panel of each of `tabs` from the elements that follow `tabList` or one of its wrappers. */
function findAdjacentPanels(tabList: Node, tabs: Node[]): (Node | undefined)[] {
  for (let wrapper = tabList, depth = 0; wrapper.parent && depth < 4; wrapper = wrapper.parent, depth++) {
    const { children } = wrapper.parent;
    if (children.length > maxSiblings) break;
    const siblings = children.slice(children.indexOf(wrapper) + 1).filter(isElement);
    const panels = collectPanels(siblings, 3);
    if (panels.length >= tabs.length) return panels;
    if (panels.length > 0) {
      // Only the selected tab's panel is in the document.
      return tabs.map((tab) => (tab.attrs['aria-selected'] === 'true' ? panels[0] : undefined));
    }
    if (!siblings.some(({ size }) => size > 0)) continue;
    const blocks = siblings.length === 1 ? (siblings[0]?.children.filter(isElement) ?? []) : siblings;
    const hasPanelBlocks =
      blocks.length === tabs.length && blocks.every(({ tag }) => tag === 'div' || tag === 'section');
    return hasPanelBlocks && tabs.every(({ tag, attrs }) => tag !== 'a' || attrs.role === 'tab') ? blocks : [];
  }
  return [];
}

function collectPanels(nodes: Node[], maxDepth: number): Node[] {
  return nodes.slice(0, maxSiblings).flatMap((node) => {
    if (node.attrs.role === 'tabpanel') return node;
    return maxDepth > 0 ? collectPanels(node.children, maxDepth - 1) : [];
  });
}
