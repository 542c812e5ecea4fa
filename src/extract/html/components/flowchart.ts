import { findDescendant, getClassAttribute, getNormalizedText, type Node, walkElements } from '../tree.ts';

/** Bounds the ways to split an edge's id. */
const maxEdgeIdChars = 200;

const hasClass = (node: Node, name: string): boolean => getClassAttribute(node).split(' ').includes(name);
const quoteLabel = (node: Node): string => `"${getNormalizedText(node).replaceAll('"', '#quot;')}"`;

/**
 * Rebuilds the source of a flowchart that Mermaid drew, without its shapes and layout. Returns undefined if `svg` is
 * another diagram, or has an edge whose ends are unknown.
 */
export function rebuildFlowchartSource(svg: Node): string | undefined {
  if (!svg.attrs['aria-roledescription']?.startsWith('flowchart')) return undefined;
  const labelByNodeId = new Map<string, string>();
  const edges: Node[] = [];
  const edgeLabels: Node[] = [];
  const comments: string[] = [];
  walkElements(svg, (node) => {
    if (hasClass(node, 'node')) {
      const id =
        node.attrs['data-id'] ?? /flowchart-(.+)-\d+$/.exec(node.attrs.id?.slice(0, maxEdgeIdChars) ?? '')?.[1];
      labelByNodeId.set(id ?? `node${labelByNodeId.size}`, quoteLabel(node));
    } else if (hasClass(node, 'flowchart-link')) edges.push(node);
    else if (hasClass(node, 'edgeLabel')) edgeLabels.push(node);
    else if (hasClass(node, 'cluster-label')) comments.push(`%% subgraph ${quoteLabel(node)}`);
    else return true;
    return false;
  });
  const labelByEdgeId = new Map(edgeLabels.map((label) => [label.attrs['data-id'], label]));
  const lines = [...labelByNodeId].map(([id, label]) => `${id}[${label}]`);
  for (const [index, edge] of edges.entries()) {
    const id = edge.attrs['data-id'] ?? edge.attrs.id ?? '';
    const ends = splitEdgeId(id, labelByNodeId);
    if (!ends) return undefined;
    // Older versions draw a label without an id for every edge, in the same order.
    const label = labelByEdgeId.get(id) ?? (labelByEdgeId.has(undefined) ? edgeLabels[index] : undefined);
    const labelText = label && getNormalizedText(label) ? `|${quoteLabel(label)}|` : '';
    const hasArrow = edge.attrs['marker-end'] ?? findDescendant(edge, (child) => hasClass(child, 'marker'));
    lines.push(`${ends[0]} ${hasArrow ? '-->' : '---'}${labelText} ${ends[1]}`);
  }
  return edges.length > 0 ? ['flowchart', ...lines, ...comments].join('\n  ') : undefined;
}

/** Returns the ids of the nodes in an id such as `L_from_to_0`. They may contain the separator themselves. */
function splitEdgeId(edgeId: string, nodes: Map<string, string>): [string, string] | undefined {
  const ends = /(?:^|-)L[_-](.+)[_-]\d+$/.exec(edgeId.slice(0, maxEdgeIdChars))?.[1] ?? '';
  return ends
    .matchAll(/[_-]/g)
    .map(({ index }): [string, string] => [ends.slice(0, index), ends.slice(index + 1)])
    .find((ids) => ids.every((id) => nodes.has(id)));
}
