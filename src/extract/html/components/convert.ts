import type { DocumentIndex } from '../document-index.ts';
import { Trait } from '../traits.ts';
import { createTextNode, getRole, Node, sumChildSizes } from '../tree.ts';
import { convertAdmonition } from './admonitions.ts';
import { unwrapCodeFrame } from './code-frames.ts';
import type { Labels } from './labels.ts';
import { labelTabPanels } from './tabs.ts';

const componentTraits = Trait.admonition | Trait.tabs | Trait.screenReaderOnly;

/** Returns whether `convertComponents` has a rule for `node`. */
export function isPossibleComponent(node: Node): boolean {
  return (node.traits & componentTraits) !== 0 || node.tag === 'pre' || getRole(node) === 'tablist';
}

/**
 * Rewrites tabs, admonitions, code frames and permalinks as basic HTML, and adds their leftover elements to
 * `nodesToRemove`. Requires text sizes. The caller must update those of the labeled containers.
 */
export function convertComponents(components: Node[], { ids }: DocumentIndex, nodesToRemove: Set<Node>): Labels {
  const labels: Labels = new Map();
  for (const node of components) if (node.tag === 'pre') unwrapCodeFrame(node, nodesToRemove);
  for (const node of components) {
    if (node.traits & Trait.admonition) convertAdmonition(node, labels);
    else if (node.traits & Trait.screenReaderOnly) convertScreenReaderText(node, nodesToRemove);
    else if (node.tag === 'label') convertTabLabel(node);
    else if (node.tag !== 'pre' && labelTabPanels(node, ids, labels)) nodesToRemove.add(node);
  }
  return labels;
}

/**
 * Separates `hiddenText` from the text after it. Removes the link around it if that is an icon that links to a fragment,
 * as in "Section titled …".
 */
function convertScreenReaderText(hiddenText: Node, nodesToRemove: Set<Node>): void {
  if (hiddenText.size > 0) hiddenText.append(createTextNode(' '));
  const link = hiddenText.parent;
  if (
    link?.tag !== 'a' ||
    link.children.length > 8 ||
    !link.attrs.href?.startsWith('#') ||
    link.size - hiddenText.size > 1
  )
    return;
  if (!/\d/.test(link.children.map(({ text }) => text).join(''))) nodesToRemove.add(link);
}

/** Converts a label that directly precedes its panel to a bold paragraph. */
function convertTabLabel(label: Node): void {
  const strong = new Node('strong');
  strong.setChildren(label.children);
  sumChildSizes(strong);
  label.tag = 'p';
  label.setChildren([strong]);
}
