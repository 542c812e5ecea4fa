import { computeTextSizes, findDescendant, Node } from '../tree.ts';

/** Maps a tab panel or an admonition to the paragraph that labels it, and to that paragraph's only child. */
export type Labels = Map<Node, [paragraph: Node, content: Node]>;

/** Inserts `content` as a bold paragraph at the start of `container`. */
export function prependLabel(container: Node, content: Node[], labels: Labels): void {
  const strong = new Node('strong');
  strong.setChildren(content);
  const label = new Node('p');
  label.append(strong);
  computeTextSizes(label);
  container.setChildren([label, ...container.children]);
  labels.set(container, [label, strong]);
}

/** After content selection, gives each container its label if and only if it still has other content. */
export function reconcileLabels(labels: Labels): void {
  for (const [container, [label, content]] of labels) {
    container.children = container.children.filter((child) => child !== label);
    if (!findDescendant(container, ({ tag, text }) => tag === 'img' || /\S/.test(text))) continue;
    label.children = [content];
    container.children.unshift(label);
  }
}
