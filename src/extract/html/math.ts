import { loadModule } from '../load-module.ts';
import { serializeHtml } from './serialize.ts';
import { Trait } from './traits.ts';
import {
  getClassAttribute,
  findDescendant,
  createNameSet,
  Node,
  getRawText,
  collapseWhitespace,
  createTextNode,
  walkElements,
} from './tree.ts';

/** Classes of elements that contain one formula in several forms: MathML, glyphs and an image. */
const wrapperClassPattern = /(?:^|\s)(?:katex|katex-display|mwe-math-element)(?:\s|$)/;
const mathJaxOutputClassPattern = /(?:^|\s)MathJax(?:_Preview|_Display|_SVG|_SVG_Display|_CHTML)?(?:\s|$)/;
const texSourceClassPattern = /(?:^|\s)(?:math|arithmatex|math-container|math-inline|math-display)(?:\s|$)/;
const delimitedTexPattern = /\\\((.{1,2000}?)\\\)|\\\[(.{1,4000}?)\\\]|\$\$(.{1,4000}?)\$\$/gs;
/** Adds `$…$` with Pandoc's rules, which do not match "$5 or $6". */
const singleDollarTexPattern = new RegExp(
  `${delimitedTexPattern.source}|\\$(?!\\s)([^$]{1,500})(?<![\\s\\\\])\\$(?!\\d)`,
  'gs',
);
const texAttributes = ['data-math', 'data-tex', 'data-latex', 'data-formula', 'data-expr', 'data-equation'];
const verbatimTags = createNameSet('pre code script style textarea kbd samp #math');

/** Converts `node` to a `#math` node with TeX source if it is MathML, KaTeX or MathJax output, or a formula image. */
export function convertMathElement(node: Node): void {
  const { tag, attrs } = node;
  if (!(node.traits & Trait.math) && tag !== 'script' && tag !== 'img' && tag !== 'math' && tag !== 'mjx-container')
    return;
  const classes = getClassAttribute(node);
  if (tag === 'script') {
    if (attrs.type?.startsWith('math/tex')) replaceWithMathNode(node, getRawText(node), attrs.type.includes('display'));
  } else if (tag === 'img') {
    if (attrs.alt && (texSourceClassPattern.test(classes) || /(?:^|\s)(?:la)?tex(?:\s|$)/.test(classes)))
      replaceWithMathNode(node, attrs.alt.replace(/^\$+|\$+$/g, ''), false);
  } else if (tag === 'math') {
    replaceWithMathNode(node, getTexSource(node), attrs.display === 'block');
  } else if (tag === 'mjx-container' || node.traits & Trait.math) {
    const isBlock = attrs.display === 'true' || /(?:katex|math)[ -](?:display|block)/.test(classes);
    const attributeTex = getAttributeTex(node);
    if (attributeTex) replaceWithMathNode(node, attributeTex, isBlock || tag === 'div');
    else if (tag === 'mjx-container' || prepareMathWrapper(node, classes)) {
      const math = findDescendant(node, (child) => child.tag === 'math');
      const tex = math ? getTexSource(math) : getDrawingTex(node);
      if (tex) replaceWithMathNode(node, tex, isBlock || math?.attrs.display === 'block');
    }
  }
}

function getAttributeTex({ attrs }: Node): string | undefined {
  return texAttributes.map((name) => attrs[name]).find((value) => value && value !== 'true');
}

/** Returns the source that a formula without MathML has in an attribute or in the title of its SVG drawing. */
function getDrawingTex(wrapper: Node): string | undefined {
  const drawing = findDescendant(wrapper, (node) => node.tag === 'svg' || getAttributeTex(node) !== undefined);
  const title = drawing?.children.find(({ tag }) => tag === 'title');
  return (
    (drawing && getAttributeTex(drawing)) ??
    (wrapper.parent?.children.length === 1 ? getAttributeTex(wrapper.parent) : undefined) ??
    wrapper.attrs['aria-label'] ??
    drawing?.attrs['aria-label'] ??
    (title && getRawText(title))
  );
}

/**
 * Returns true if the caller should read the formula from the MathML in `node`. Otherwise, converts `node` if it
 * contains TeX source, or empties it if it is MathJax output whose source is in a sibling.
 */
function prepareMathWrapper(node: Node, classes: string): boolean {
  if (wrapperClassPattern.test(classes)) return true;
  if (mathJaxOutputClassPattern.test(classes)) {
    // MathJax 2 puts the TeX source in a script element that follows its output.
    const siblings = node.parent?.children ?? [];
    const hasTexScript = hasTexScriptCache.getOrInsertComputed(siblings, () =>
      siblings.some(({ attrs }) => attrs.type?.startsWith('math/tex')),
    );
    if (!hasTexScript) return true;
    node.children = [];
  } else if (texSourceClassPattern.test(classes)) {
    const source = node.children.every((child) => child.tag === '#text') ? getRawText(node).trim() : '';
    const [, openingDelimiter, tex] = /^(\\\(|\\\[|\$\$?)(.+?)(?:\\\)|\\\]|\$\$?)$/s.exec(source) ?? [];
    if (tex) replaceWithMathNode(node, tex, openingDelimiter === '\\[' || openingDelimiter === '$$');
    else if (source.startsWith('\\begin')) replaceWithMathNode(node, source, true);
    else if (node.children.length === 1 && node.children[0]?.tag === 'svg') return true;
    else splitMathInChildren(node, delimitedTexPattern);
  }
  return false;
}

const hasTexScriptCache = new WeakMap<Node[], boolean>();

/** Converts delimited TeX in text nodes to `#math` nodes, if one of `scripts` loads MathJax or KaTeX. */
export function convertDelimitedMath(root: Node, scripts: Node[]): void {
  const mathScripts = scripts
    .map((script) => script.attrs.src ?? getRawText(script))
    .filter((source) => source.length < 5000 && /mathjax|katex/i.test(source));
  if (mathScripts.length === 0) return;
  const pattern = mathScripts.some((source) => /['"]\$['"]/.test(source))
    ? singleDollarTexPattern
    : delimitedTexPattern;
  walkElements(root, (node) => {
    if (verbatimTags.has(node.tag)) return false;
    splitMathInChildren(node, pattern);
    return true;
  });
}

function splitMathInChildren(node: Node, pattern: RegExp): void {
  if (!node.children.some(({ tag, text }) => tag === '#text' && /\\[([]|\$/.test(text))) return;
  node.setChildren(node.children.flatMap((child) => (child.tag === '#text' ? splitMath(child.text, pattern) : child)));
}

function splitMath(text: string, pattern: RegExp): Node[] {
  const nodes: Node[] = [];
  let offset = 0;
  for (const {
    0: matchedText,
    1: parenthesizedTex,
    2: bracketedTex,
    3: doubleDollarTex,
    4: singleDollarTex,
    index,
  } of text.matchAll(pattern)) {
    const inlineTex = parenthesizedTex ?? singleDollarTex;
    const math = new Node('span');
    replaceWithMathNode(math, inlineTex ?? bracketedTex ?? doubleDollarTex ?? '', inlineTex === undefined);
    nodes.push(createTextNode(text.slice(offset, index)), math);
    offset = index + matchedText.length;
  }
  return [...nodes, createTextNode(text.slice(offset))];
}

function getTexSource(math: Node): string {
  const annotation = findDescendant(
    math,
    ({ tag, attrs }) => tag === 'annotation' && /tex/i.test(attrs.encoding ?? ''),
  );
  const source = annotation ? getRawText(annotation) : math.attrs.alttext;
  if (source) return source.trim().replace(/^\{\\(?:display|text)style (.*)\}$/s, '$1');
  try {
    return loadModule('mathml-to-latex').MathMLToLaTeX.convert(serializeHtml(math));
  } catch {
    return getRawText(math);
  }
}

function replaceWithMathNode(node: Node, tex: string, isBlock: boolean): void {
  if (isBlock && node.tag !== 'span' && node.tag !== 'script' && node.tag !== 'math') {
    // Retain a paragraph, so that content selection treats the formula as text of the document.
    const math = new Node('span');
    replaceWithMathNode(math, tex, true);
    node.tag = 'p';
    node.setChildren([math]);
    return;
  }
  node.tag = '#math';
  // Strip TeX comments: the formula is written on one line, where a comment would extend to its end.
  node.text = collapseWhitespace(tex.replace(/(?<!\\)%.*\n/g, ' '));
  node.attrs = { display: isBlock ? 'block' : undefined, type: node.attrs.type };
  node.children = [];
}
