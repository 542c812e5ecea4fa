import { limits } from '../limits.ts';
import type { DocumentIndex } from './document-index.ts';
import { isElement, type Node, getRawText, walkElements } from './tree.ts';

/** Moves streamed React segments and declarative shadow DOM to the positions where a browser would show them. */
export function inlineTemplates(root: Node, { templates, ids }: DocumentIndex): void {
  const inlinedSegments = new Set<Node>();
  const placeholderParents = new Set<Node>();
  const getStreamedSegment = (node: Node): Node | undefined => {
    const id = node.tag === 'template' ? node.attrs.id : undefined;
    return id && /[BP]:[\da-f]+$/.test(id) ? ids.get(id.replace(/[BP](?=:[\da-f]+$)/, 'S')) : undefined;
  };
  const shadowRoots = templates.filter(({ attrs }) => attrs.shadowrootmode ?? attrs.shadowroot);
  for (const template of templates) {
    if (template.parent && getStreamedSegment(template)) placeholderParents.add(template.parent);
  }
  if (placeholderParents.size + shadowRoots.length === 0) return;

  // React streams each deferred segment in a hidden element, and marks its position with a template followed by a
  // fallback.
  const inlineSegments = (nodes: Node[], outputNodes: Node[], depth: number): Node[] => {
    let fallbackDepth = 0;
    // Minifiers strip the comments that delimit a fallback. Without them, assume that it is one node with under 60
    // characters.
    const hasBoundaryComments = nodes.some(({ tag }) => tag === '#comment');
    for (const node of nodes) {
      if (fallbackDepth > 0 && !hasBoundaryComments) {
        fallbackDepth = 0;
        if (node.tag !== 'template' && getRawText(node).length < 60) continue;
      } else if (fallbackDepth > 0) {
        if (node.tag === '#comment') fallbackDepth += node.text === '/$' ? -1 : 1;
        continue;
      }
      const segment = getStreamedSegment(node);
      if (!segment || inlinedSegments.has(segment) || depth > limits.maxDepth) {
        outputNodes.push(node);
        continue;
      }
      inlinedSegments.add(segment);
      inlineSegments(segment.children.splice(0), outputNodes, depth + 1);
      if (/B:[\da-f]+$/.test(node.attrs.id ?? '')) fallbackDepth = 1;
    }
    return outputNodes;
  };
  const visitNode = (node: Node, depth: number): void => {
    if (depth > limits.maxDepth * 2) {
      node.children = [];
      return;
    }
    if (placeholderParents.has(node)) node.setChildren(inlineSegments(node.children, [], 0));
    const shadowRoot = shadowRoots.length > 0 ? node.children.find(isShadowRoot) : undefined;
    if (shadowRoot) flattenShadowRoot(node, shadowRoot);
    for (const child of node.children) if (isElement(child)) visitNode(child, depth + 1);
  };
  visitNode(root, 0);
}

function isShadowRoot({ tag, attrs }: Node): boolean {
  return tag === 'template' && (attrs.shadowrootmode ?? attrs.shadowroot) !== undefined;
}

function flattenShadowRoot(host: Node, shadowRoot: Node): void {
  const nodesBySlotName = Map.groupBy(
    host.children.filter((child) => child !== shadowRoot),
    (child) => child.attrs.slot ?? '',
  );
  const slots: Node[] = [];
  walkElements(shadowRoot, (node) => {
    if (node.tag === 'slot') slots.push(node);
    return !isShadowRoot(node);
  });
  for (const slot of slots) {
    const nodes = nodesBySlotName.get(slot.attrs.name ?? '');
    nodesBySlotName.delete(slot.attrs.name ?? '');
    if (nodes?.some((node) => isElement(node) || node.text.trim())) slot.setChildren(nodes);
  }
  host.setChildren(shadowRoot.children);
}
