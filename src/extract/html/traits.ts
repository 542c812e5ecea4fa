import type { Node } from './tree.ts';

/** Bits of `Node.traits`: what an element's class names and inline style say about its presentation or its role. */
export const Trait = {
  block: 1 << 0,
  flexContainer: 1 << 1,
  preservesNewlines: 1 << 2,
  collapsesNewlines: 1 << 3,
  strikethrough: 1 << 4,
  /** The raised cents of a price. */
  cents: 1 << 5,
  tooltip: 1 << 6,
  screenReaderOnly: 1 << 7,
  /** An icon font's ligature, or a wiki's "[edit]" link. */
  decoration: 1 << 8,
  /** A CSS framework's class for `display: none`, with no responsive or state variant that overrides it. */
  hiddenUtility: 1 << 9,
  // The remaining traits are hints: the module that converts the element verifies them.
  math: 1 << 10,
  mermaid: 1 << 11,
  admonition: 1 << 12,
  tabs: 1 << 13,
  formerPrice: 1 << 14,
} as const;

/** Each rule has substrings that are necessary for a match, and the complete pattern. */
const classRules: [trait: number, substrings: string, pattern: RegExp][] = [
  [Trait.block, 'block|flex', /(?:^|\s)(?:d-)?(?:block|flex)(?:\s|$)/],
  [Trait.flexContainer, 'flex|grid', /(?:^|\s)(?:d-)?(?:flex|grid)(?:\s|$)/],
  [Trait.preservesNewlines, 'whitespace-', /(?:^|\s)whitespace-(?:pre|break-spaces)/],
  [Trait.collapsesNewlines, 'whitespace-', /(?:^|\s)whitespace-(?:normal|nowrap)/],
  [
    Trait.strikethrough,
    'through|strike',
    /(?:^|\s)(?:[\w-]{0,30}(?:line-through|strike-?through|text-strike)|strike)(?:\s|$)/,
  ],
  [
    Trait.cents,
    'cents|fraction|decimal|super',
    /(?:^|[\s_-])(?:cents|fraction|decimals?|super|superscript)(?:[\s_-]|$)/,
  ],
  [
    Trait.tooltip,
    'tooltip|note',
    /tooltip[_-]{0,2}(?:text|content|body|inner)(?:\s|$)|(?:^|\s)(?:side|margin)-?note(?:\s|$)/,
  ],
  [
    Trait.screenReaderOnly,
    'sr-only|hidden|screen',
    /(?:^|\s)(?:[\w-]{0,20}(?:sr-only|visually-?hidden|offscreen)|screen-reader-text)(?:\s|$)/,
  ],
  [Trait.decoration, 'material-|editsection', /(?:^|\s)material-(?:icons|symbols)|editsection(?:\s|$)/],
  [
    Trait.hiddenUtility,
    'hidden|d-none',
    /^(?!.*(?:[:-](?:block|flex|grid|inline|table|contents)|visible))(?:.*\s)?(?:hidden|d-none|is-hidden)(?:\s|$)/s,
  ],
  [Trait.math, 'katex|[mM]ath|arithmatex|equation|formula', /katex|math|arithmatex|equation|formula/i],
  [Trait.mermaid, 'mermaid', /(?:^|\s)mermaid(?:\s|$)/],
  [
    Trait.admonition,
    'admonition|alert|callout|aside|note|tip|warning|caution|important|danger|block',
    /(?:^|\s)(?:(?:theme-)?admonition(?:block)?|(?:markdown-)?alert|(?:bd-)?callout|starlight-aside|custom-block|notecard|note|tip|warning|caution|important|danger)(?:\s|$)/,
  ],
  [Trait.tabs, 'tab[sb-]', /(?:^|\s)(?:(?:nav-)?tabs|tabbed-labels|(?:sd-)?tab-label)(?:\s|$)/],
  [
    Trait.formerPrice,
    'price',
    /(?:^|[\s_-])(?:(?:old|was|compare(?:-at)?)[_-]{0,2}price|price[_-]{0,2}(?:old|was))(?:\s|$)/,
  ],
];
const anyClassRulePattern = new RegExp([...new Set(classRules.flatMap(([, text]) => text.split('|')))].join('|'));

const styleRules: [trait: number, pattern: RegExp][] = [
  [Trait.block, /display:\s*(?:block|flex)/],
  [Trait.flexContainer, /display:\s*(?:flex|grid)(?:[\s;]|$)/],
  [Trait.preservesNewlines, /white-space(?:-collapse)?\s*:\s*(?:pre|break-spaces)/],
  [Trait.collapsesNewlines, /white-space\s*:\s*(?:normal|nowrap)/],
  [Trait.strikethrough, /line-through/],
  [Trait.cents, /vertical-align\s*:\s*super/],
];

export function computeClassTraits(className: string): number {
  let traits = 0;
  if (!anyClassRulePattern.test(className)) return traits;
  for (const [trait, , pattern] of classRules) if (pattern.test(className)) traits |= trait;
  return traits;
}

export function computeStyleTraits(style: string): number {
  let traits = 0;
  if (!/display|white-space|line-through|super/.test(style)) return traits;
  for (const [trait, pattern] of styleRules) if (pattern.test(style)) traits |= trait;
  return traits;
}

/** Sets `node.traits` from its own attributes, for a tree without stylesheets. */
export function setElementTraits(node: Node): void {
  node.traits = computeClassTraits(node.attrs.class ?? '') | computeStyleTraits(node.attrs.style ?? '');
}
