import {
  getClassAttribute,
  findClosest,
  findDescendant,
  type Node,
  getRawText,
  getNormalizedText,
  getRole,
} from './tree.ts';

const consentButtonPattern =
  /^(?:(?:i |yes,? (?:i )?)?(?:accept|agree|allow|consent|understand)|reject|decline|deny|got it|ok(?:ay)?\b|(?:alle[sn]? )?(?:akzeptieren|zustimmen|ablehnen|accepteren)|einverstanden|(?:tout |j.)?accepte|acept|accett|aceit|akkoord|godkänn|zaakceptuj|akceptuj|принять|согла|.{0,4}(?:同意|接受|承諾|동의)|قبول|أوافق|موافق|אישור)/i;
const cookieTextPattern = /cookie|куки|クッキー|쿠키|ملفات تعريف|עוגיות/i;
const purposeTextPattern =
  /\b(?:uses?|using|consent|privacy|site|website|tracking|experience|analytics)\b|verwend|nutz|utili[sz]|usa|gebruik|[^\0-\u024f\u2000-\u206f]/i;
const bannerNamePattern = /cookie|consent|gdpr|onetrust|\bcmp\b/i;

/**
 * Finds cookie banners: a short text about cookies that contains an accept or reject control. `controls` are the
 * page's links and buttons, with text sizes.
 */
export function findConsentBanners(controls: Node[]): Set<Node> {
  const banners = new Set<Node>();
  const visitedAncestors = new Set<Node>();
  for (const node of controls) {
    if (node.size > 40 || node.size < 2 || !consentButtonPattern.test(getNormalizedText(node))) continue;
    // A link to another page counts as a consent control only in an element named as a banner, and never in the running
    // text of the content.
    const isNavigationLink = node.tag === 'a' && !/^(?:#|javascript:|$)/.test(node.attrs.href ?? '');
    const isInText = /^(?:p|li|td)$/.test(node.parent?.tag ?? '');
    if (isNavigationLink && isInText && findClosest(node, ({ tag }) => tag === 'article' || tag === 'main')) continue;
    let banner: Node | undefined;
    for (
      let ancestor = node.parent;
      ancestor && ancestor.size < 5000 && !visitedAncestors.has(ancestor) && !containsMainContent(ancestor);
      ancestor = ancestor.parent
    ) {
      visitedAncestors.add(ancestor);
      const hasBannerName =
        bannerNamePattern.test(`${getClassAttribute(ancestor)} ${ancestor.attrs.id} ${ancestor.attrs['aria-label']}`) ||
        isDialog(ancestor);
      if (!hasBannerName && (banner || isNavigationLink || ancestor.size > 600 || ancestor.size < node.size + 25))
        continue;
      const text = getRawText(ancestor);
      if (cookieTextPattern.test(text) && purposeTextPattern.test(text)) banner = ancestor;
    }
    if (banner) banners.add(banner);
  }
  return banners;
}

export function isDialog(node: Node): boolean {
  const role = getRole(node);
  return node.tag === 'dialog' || role === 'dialog' || role === 'alertdialog';
}

function containsMainContent(node: Node): boolean {
  const isLandmark = ({ tag }: Node): boolean => tag === 'body' || tag === 'main' || tag === 'article' || tag === 'h1';
  return !isDialog(node) && (isLandmark(node) || findDescendant(node, isLandmark) !== undefined);
}
