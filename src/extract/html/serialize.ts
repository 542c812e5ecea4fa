import { type Node, voidTags } from './tree.ts';

const entities: Record<string, string> = { '&': '&amp;', '<': '&lt;', '>': '&gt;', '"': '&quot;' };

export function escapeHtml(text: string): string {
  return text.replace(/[&<>"]/g, (character) => entities[character] ?? character);
}

export function serializeHtml(node: Node): string {
  if (node.tag === '#text') return escapeHtml(node.text);
  if (node.tag === '#math') {
    const className = node.attrs.display ? 'display' : 'inline';
    const delimitedTex = node.attrs.display ? `\\[${node.text}\\]` : `\\(${node.text}\\)`;
    return `<span class="math ${className}">${escapeHtml(delimitedTex)}</span>`;
  }
  const innerHtml = node.children.map(serializeHtml).join('');
  if (node.tag.startsWith('#')) return innerHtml;
  const attrs = Object.entries(node.attrs).map(([name, value]) =>
    value === undefined ? '' : ` ${name}="${escapeHtml(value)}"`,
  );
  return `<${node.tag}${attrs.join('')}>${voidTags.has(node.tag) ? '' : `${innerHtml}</${node.tag}>`}`;
}
