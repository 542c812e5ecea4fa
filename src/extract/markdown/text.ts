import { blockTags, type Node } from '../html/tree.ts';

/** Serializes a simplified tree as plain text. */
export function toText(node: Node): string {
  const { tag, children } = node;
  if (tag === '#text' || tag === '#math') return node.text;
  if (tag === 'br') return '\n';
  const parts = children.map(toText);
  if (tag === 'pre' && node.attrs.title) return `${node.attrs.title}\n${parts.join('')}`;
  if (tag === 'tr') return parts.join('\t').trimEnd();
  if (!blockTags.has(children[0]?.tag ?? '')) return parts.join('');
  return parts.filter((part) => part.trim()).join(tag === '#root' || tag === 'blockquote' ? '\n\n' : '\n');
}
