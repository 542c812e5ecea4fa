import {
  collapseWhitespace,
  createTextNode,
  findDescendant,
  getNormalizedText,
  getRawText,
  Node,
  walkElements,
} from '../tree.ts';
import { rebuildFlowchartSource } from './flowchart.ts';

/** Distinguishes source from the text of a drawing, which a render records if a script inserts it complete. */
const mermaidSourcePattern =
  /^\s*(?:---|%%|(?:graph|flowchart|\w+(?:Diagram|Chart|-beta)|C4\w+|gantt|pie|journey|gitGraph|mindmap|timeline|kanban|zenuml|sankey|xychart|block|packet|architecture|radar|treemap)\b)/;

/** Converts a Mermaid container to a code block if it has the diagram's source. */
export function convertMermaid(node: Node): void {
  const isRendered = findDescendant(node, ({ tag }) => tag === 'svg' || tag === 'img');
  const recordedSource = node.attrs['data-mermaid-source'] ?? '';
  const displayedSource = isRendered ? '' : getMermaidSource(node);
  const source = mermaidSourcePattern.test(recordedSource) ? recordedSource : displayedSource;
  if (source.trim() && (node.tag === 'pre' || node.tag === 'div')) replaceWithMermaidBlock(node, source);
}

function replaceWithMermaidBlock(node: Node, source: string): void {
  node.tag = 'pre';
  // A page hides the source until the diagram is drawn, so the other attributes are dropped.
  node.attrs = { id: node.attrs.id, 'data-language': 'mermaid' };
  node.setChildren([createTextNode(source)]);
}

/** Returns the text of `node` with each `<br>`, which is Mermaid's syntax for a line break in a label. */
function getMermaidSource(node: Node): string {
  if (node.tag === 'br') return '<br>';
  const isLine = node.tag === 'div' && node.parent?.tag !== 'body' && !node.attrs.class?.includes('mermaid');
  return node.text + node.children.map(getMermaidSource).join('') + (isLine ? '\n' : '');
}

/**
 * Converts `svg` to Mermaid source if it is a flowchart, or to a list of its labels if it is another diagram. A logo has
 * fewer labels, and numbers are axis ticks.
 */
export function convertSvgDiagram(svg: Node): void {
  if (svg.attrs['aria-hidden'] === 'true') return;
  const source = rebuildFlowchartSource(svg);
  if (source) return replaceWithMermaidBlock(svg, source);
  const labels: string[] = [];
  walkElements(svg, (node) => {
    const { tag } = node;
    if (tag !== 'text' && tag !== 'foreignobject' && tag !== 'switch') return tag !== 'defs' && tag !== 'symbol';
    // The children of `switch` are alternatives, and those of `text` are usually lines.
    const parts =
      tag === 'switch' ? node.children.filter((child) => getNormalizedText(child)).slice(0, 1) : node.children;
    const label = collapseWhitespace(parts.map(getRawText).join(tag === 'text' ? ' ' : ''));
    if (/\p{L}/u.test(label) && label !== labels.at(-1)) labels.push(label);
    return false;
  });
  if (labels.length < (svg.attrs['aria-roledescription'] || svg.parent?.tag === 'figure' ? 2 : 3)) return;
  svg.tag = 'ul';
  svg.setChildren(
    labels.map((label) => {
      const item = new Node('li');
      item.append(createTextNode(label));
      return item;
    }),
  );
}
