// Rules for the boilerplate that publishers write in an article's own markup, where the model scores it as text.
import {
  createNameSet,
  findClosest,
  findDescendant,
  getClassAttribute,
  getRawText,
  headingTags,
  type Node,
} from '../html/tree.ts';
import { type Block, type BlockLayout, isMostlyLinks, listTags } from './blocks.ts';
import { type DocumentBody, maxLabelSize } from './document-body.ts';

const maxBoilerplateSize = 250;
/** A text with more distinct calls to action than this is about them, such as a list of accounts to follow. */
const maxCallsToAction = 3;

/** The rules do not apply in quotations and list items. */
const verbatimTags = createNameSet('blockquote li');

const joinAlternatives = (patterns: string[]): string => `(?:${patterns.join('|')})`;

/** Labels that introduce a link to another article, in common languages. */
const promotionLabels = joinAlternatives([
  'read(?: more| also| next)?|also read|must read|related(?: \\p{L}+)?|more',
  'recommended|don.t miss|watch|you (?:may|might) (?:also )?like',
  '(?:lesen|sehen) sie(?: \\p{L}+){0,2}|lies(?: \\p{L}+){0,2}|auch (?:interessant|lesen)|mehr (?:zum thema|dazu)|lesetipp',
  '(?:[aà] )?(?:lire|voir)(?: aussi| également)?|sur le même sujet',
  '(?:le[ae]r?|vea|ver|mira)(?: también| más| además)?|(?:también )?(?:te|le) (?:puede|podría) interesar|puedes ver',
  '(?:leia|veja)(?: também| mais)?|leggi anche|lees ook|(?:czytaj|zobacz) (?:też|także|również)|läs (?:mer|också)',
  'читайте(?: также)?|baca juga|相关阅读|延伸阅读|関連記事|관련 ?기사|اقرأ أيض\\S*',
]);
const promotionPattern = new RegExp(`^[^\\p{L}]{0,20}${promotionLabels}\\s*[:：»>|]|^\\[ ?also read\\b`, 'iu');
const linkListLabels = joinAlternatives([
  'related(?: (?:articles?|content|coverage|news|posts?|stories))?|read (?:more|also|next)|also read|more from .+',
  'you (?:may|might) (?:also )?like|don.t miss|most (?:read|popular)|trending(?: now)?',
  'mehr zum thema.*|lesen sie auch|auch interessant|ähnliche (?:artikel|beiträge)|(?:[aà] )?lire aussi|sur le même sujet',
  '(?:también )?(?:te|le) puede interesar|le[ae] también|leia também|leggi anche|lees ook|czytaj także|читайте также',
]);
const linkListLabelPattern = new RegExp(`^${linkListLabels}[\\s:.…]*$`, 'iu');
const contentsLabelPattern =
  /^(?:(?:table of )?contents|on this page|in this (?:article|post)|inhalt(?:sverzeichnis)?|sommaire):?$/i;

const advertisementLabels = joinAlternatives([
  'advertisements?|(?:story|article|content) continues (?:below|after)(?: (?:this |the )?(?:ad|advertisement))?',
  'continue reading (?:below|the main story)|scroll to continue(?: with content| reading)?',
  'anzeige|werbung|publicité|publicidade?|pubblicità|advertentie|reklama|реклама|广告|広告',
]);
const advertisementPattern = new RegExp(`^(?:[^\\p{L}]*${advertisementLabels}){1,2}[^\\p{L}]*$`, 'iu');

const socialNetworks = '(?:twitter|x|facebook|instagram|linkedin|youtube|tiktok|telegram|whatsapp|bluesky|google news)';
const callsToAction = joinAlternatives([
  '(?:click here to )?(?:sign up|subscribe|join)\\b[^.!?]{0,40}\\b(?:our|my)\\b[^.!?]{0,40}(?:newsletter|mailing list|channel)',
  `(?:follow|like|find) (?:us|me|him|her|@\\w+) on ${socialNetworks}\\b`,
  'download our (?:\\p{L}+ ){0,2}apps?\\b|click here to (?:get|download) the [^.!?]{0,30}\\bapp\\b',
  `(?:abonnieren sie|abonniere) (?:\\p{L}+ )?unseren \\S*newsletter|(?:folgen sie|folge|folgt) uns auf ${socialNetworks}\\b`,
  `(?:abonnez|inscrivez)-vous à notre newsletter|suivez-nous sur ${socialNetworks}\\b`,
  `suscríb[ea][ts]e a nuestr[oa] (?:newsletter|boletín|canal)|sígu?[ea]nos en ${socialNetworks}\\b`,
]);
/** Matches a text that starts with a call to action, or with one question that leads to it. */
const callToActionPattern = new RegExp(`^[^\\p{L}"“„«]{0,5}(?:[^.?"“„«]{1,100}\\? )?${callsToAction}`, 'iu');
const commentsNamePattern = /(?:^|\s)(?:comments?|comments?[-_]?(?:area|list|section))(?:\s|$)/i;
const tagListLabelPattern =
  /(?:tag\p{L}*(?: with)?|(?:filed|posted) (?:under|in)|topics|categor\p{L}+|kategorien?|schlag\p{L}+|themen|etiquetas|mots-clés)/giu;

function getBlockText({ nodes }: Block): string {
  return nodes.map(getRawText).join('').replace(/\s+/g, ' ').trim();
}

const isTagLink = ({ tag, attrs }: Node): boolean => tag === 'a' && /\btag\b/.test(attrs.rel ?? '');

function getTextOutsideTagLinks(node: Node): string {
  if (node.tag === '#text') return node.text;
  return isTagLink(node) ? '' : node.children.map(getTextOutsideTagLinks).join('');
}

/** Returns whether `block` has only `rel=tag` links, their separators and a label such as "Filed under:". */
function isTagList({ nodes, linkSize }: Block): boolean {
  if (linkSize === 0 || !nodes.some((node) => isTagLink(node) || findDescendant(node, isTagLink))) return false;
  const otherText = nodes.map(getTextOutsideTagLinks).join('');
  return !/[\p{L}\p{N}]/u.test(otherText.replace(tagListLabelPattern, ''));
}

/** Deselects the lines like "Read more: LINK", which news sites insert between an article's paragraphs. */
export function deselectCrossPromotions({ blocks }: BlockLayout, isSelected: boolean[]): void {
  blocks.forEach((block, index) => {
    if (!isSelected[index] || block.size > maxBoilerplateSize || !isMostlyLinks(block)) return;
    if (promotionPattern.test(getBlockText(block))) isSelected[index] = false;
  });
}

/**
 * Deselects an article's advertisement labels, calls to subscribe or follow, tag lists, lists of related links, and the
 * label of a removed table of contents.
 */
export function deselectArticleBoilerplate({ blocks }: BlockLayout, titleIndex: number, isSelected: boolean[]): void {
  const callIndexesByText = new Map<string, number[]>();
  blocks.forEach((block, index) => {
    if (!isSelected[index] || index === titleIndex || block.size > maxBoilerplateSize) return;
    const { node } = block.container;
    if (findClosest(node, ({ tag }) => verbatimTags.has(tag))) return;
    const text = getBlockText(block);
    const isLabel = block.size <= maxLabelSize && block.linkSize === 0 && isLinkBlock(blocks[index + 1]);
    if (isLabel && linkListLabelPattern.test(text)) deselectLinkSection(blocks, index, isSelected);
    else if (isLabel && contentsLabelPattern.test(text)) isSelected[index] = isSelected[index + 1] === true;
    else if (isTagList(block)) isSelected[index] = false;
    else if (headingTags.has(node.tag) || listTags.has(node.tag) || node.tag === 'table') return;
    else if (advertisementPattern.test(text)) isSelected[index] = false;
    else if (callToActionPattern.test(text)) callIndexesByText.getOrInsert(text, []).push(index);
  });
  if (callIndexesByText.size > maxCallsToAction) return;
  for (const indexes of callIndexesByText.values()) for (const index of indexes) isSelected[index] = false;
}

/** A linked heading does not count, because it may start the next section of the article. */
function isLinkBlock(block: Block | undefined): boolean {
  return block !== undefined && block.linkSize > block.size * 0.8 && !headingTags.has(block.container.node.tag);
}

/** Deselects the label at `labelIndex` and the links that follow it. */
function deselectLinkSection(blocks: Block[], labelIndex: number, isSelected: boolean[]): void {
  let endIndex = labelIndex + 1;
  while (isLinkBlock(blocks[endIndex])) endIndex++;
  isSelected.fill(false, labelIndex, endIndex);
}

/** Deselects the comment sections that follow `body`, if it has selected text. */
export function deselectComments({ containers }: BlockLayout, body: DocumentBody, isSelected: boolean[]): void {
  const lastIndex = isSelected.findLastIndex((isBlockSelected, index) => isBlockSelected && body.isInFlow[index]);
  if (lastIndex < 0) return;
  let endIndex = lastIndex + 1;
  for (const { node, start, end } of containers) {
    if (start < endIndex || !commentsNamePattern.test(`${node.attrs.id} ${getClassAttribute(node)}`)) continue;
    isSelected.fill(false, start, end);
    endIndex = end;
  }
}
