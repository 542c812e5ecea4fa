import { Parser } from 'htmlparser2';
import { createTextNode, findDescendant, Node, walkElements } from '../html/tree.ts';
import { limits } from '../limits.ts';

/** A file that cannot be read. `message` continues the sentence "The DOCX file …". */
export class UnreadableFileError extends Error {}

const getLocalName = (name: string): string => name.slice(name.indexOf(':') + 1);

/**
 * Parses `xml` and returns its root element. Names lose their namespace prefix, which writers choose freely. A prefixed
 * `id` attribute is also stored as `:id`, since an element can have both. An element is removed from the tree if
 * `consumeElement` returns true for it, so that a large table is never in memory as XML.
 */
export function parseXml(xml: string, consumeElement?: (element: Node) => boolean): Node {
  const root = new Node('#root');
  let current = root;
  let depth = 0;
  const parser = new Parser(
    {
      onopentag(name, sourceAttributes) {
        if (++depth > limits.maxDepth)
          throw new UnreadableFileError(`is nested too deeply: the limit is ${limits.maxDepth} levels of XML`);
        let attrs: Node['attrs'] | undefined;
        for (const key in sourceAttributes) {
          if (key.startsWith('xmlns')) continue;
          attrs ??= {};
          attrs[getLocalName(key)] ??= sourceAttributes[key];
          if (key.endsWith(':id')) attrs[':id'] = sourceAttributes[key];
        }
        const element = new Node(getLocalName(name), attrs);
        current.append(element);
        current = element;
      },
      ontext(text) {
        const previous = current.children.at(-1);
        if (previous?.tag === '#text') previous.text += text;
        else current.append(createTextNode(text));
      },
      onclosetag() {
        const element = current;
        current = element.parent!;
        depth--;
        if (consumeElement?.(element)) current.children.pop();
      },
    },
    { xmlMode: true },
  );
  parser.write(xml);
  if (depth > 0)
    throw new UnreadableFileError(`is corrupt: the XML element "${current.tag.slice(0, 40)}" is not closed`);
  parser.end();
  return root.children.find((node) => node.tag !== '#text') ?? root;
}

/** Follows `path` from `node`, through the first child with each name. */
export function findChild(node: Node | undefined, ...path: string[]): Node | undefined {
  for (const tag of path) node = node?.children.find((child) => child.tag === tag);
  return node;
}

export function getChildren(node: Node | undefined, tag: string): Node[] {
  return node?.children.filter((child) => child.tag === tag) ?? [];
}

/** Returns the `val` attribute of the element at `path`. */
export function getValue(node: Node | undefined, ...path: string[]): string | undefined {
  return findChild(node, ...path)?.attrs.val;
}

export function findElement(node: Node | undefined, tag: string): Node | undefined {
  return node && findDescendant(node, (descendant) => descendant.tag === tag);
}

/** Returns the outermost descendants of `node` that have one of `tags`. */
export function findElements(node: Node | undefined, ...tags: string[]): Node[] {
  const elements: Node[] = [];
  if (node) {
    walkElements(node, (element) => {
      if (!tags.includes(element.tag)) return true;
      elements.push(element);
      return false;
    });
  }
  return elements;
}

export function getText(node: Node | undefined): string {
  return node?.tag === '#text' ? node.text : (node?.children.map(getText).join('') ?? '');
}

export function isTrue(value: string | undefined): boolean {
  return value === '1' || value === 'true' || value === 'on';
}

/** Returns whether an on/off element is present and on. Without a value, it is on. */
export function isEnabled(element: Node | undefined): boolean {
  return !!element && isTrue(element.attrs.val ?? '1');
}

/** Parses a non-negative integer. Returns `defaultValue` for any other text. */
export function parseCount(text: string | undefined, defaultValue: number): number {
  return /^\d{1,15}$/.test(text ?? '') ? Number(text) : defaultValue;
}
