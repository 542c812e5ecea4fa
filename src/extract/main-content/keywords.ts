import type { Node } from '../html/tree.ts';
import { appendWordHashes, createGroupBitMap } from './words.ts';

/** Common keywords in class names and ids, grouped by meaning. A group's index is its bit. */
const nameGroups = [
  'comment reply replies respond discussion disqus kommentar comentario',
  'related recommended similar popular trending recent recently upsell next prev previous suggested teaser teasers ' +
    'more readmore latest outbrain taboola recirc relacionadas crp yarpp',
  'share sharing sharedaddy shariff social newsletter subscribe signup cta promo banner ad ads advert sponsor donate ' +
    'donation paywall werbung anzeige',
  'author authors autor byline bio meta metadata postmeta date dateline time timestamp published tags tag categories ' +
    'user avatar profile',
  'caption credit credits figure image img photo media video bild',
  'nav navbar navigation menu megamenu submenu dropdown breadcrumb pagination pager toolbar topbar skip toc masthead',
  'footer copyright legal disclaimer disclosure colophon',
  'sidebar aside rail widget widgets secondary',
  'review reviews rating ratings testimonial feedback',
  'modal popup popover overlay drawer dialog tooltip offcanvas flyout cart minicart login cookie cookies consent gdpr ' +
    'privacy onetrust',
  'signature sig actions controls reactions vote btn button buttons',
  'form filter filters facet facets sort search',
  'hidden hide sr visually mobile none invisible print',
  'faq faqs accordion tab tabs collapse',
  'description desc details specs specifications features overview summary excerpt intro lead standfirst abstract',
  'card cards tile grid listing results products collection',
  'carousel slider slide swiper slick gallery',
  'article entry post prose markdown richtext rich rte wysiwyg body bodytext message docs story',
  'hero title headline price',
  'content main',
];
export const nameGroupCount = nameGroups.length;
export const nameBitsByWord = createGroupBitMap(nameGroups);
export const commentsGroup = 0;

/** Words that introduce or identify boilerplate, in common languages. A group's index is its bit. */
const cueGroups = [
  // Comments
  'comment reply replies responses kommentar antworten comentario responder répondre commenti rispondi reacties ' +
    'komentarz odpowiedz комментарии ответить yorum yorumlar 评论 評論 留言 コメ 댓글 تعليق تعليقات',
  // Links to other articles
  'related recommended popular trending recent latest similar previous next ähnliche weitere weiterlesen verwandte ' +
    'thema lesen meistgelesen neueste similaires lire aussi relacionados lea lee leer también leia correlati leggi ' +
    'gerelateerd lees zobacz czytaj читайте похожие 相关 推荐 関連 관련 صلة',
  // Reviews
  'review reviews testimonial verified rating stars bewertung avis opiniones recensioni отзывы 评价 レビ',
  // Sharing and subscriptions
  'subscribe newsletter inbox signup login share follow facebook twitter whatsapp pinterest linkedin instagram tweet ' +
    'donate abonnieren anmelden teilen folgen spenden abonnez partager suscríbete compartir condividi iscriviti delen ' +
    'udostępnij подписаться поделиться 订阅 登录 分享 シェ 구독 공유 اشترك',
  // Legal notices
  'cookie cookies privacy © copyright reserved affiliate advertisement sponsored datenschutz impressum vorbehalten ' +
    'anzeige werbung réservés publicité reservados publicidad riservata reklama реклама 版权 广告 広告 الحقوق',
  // Bylines and credits
  'author written posted updated published reporting editing contributed ago tags tagged filed photo getty credit ' +
    'autor autorin veröffentlicht aktualisiert uhr schlagwörter kategorie foto bild quelle auteur publié publicado ' +
    'etiquetas fuente pubblicato автор фото 作者 编辑 来源 기자',
];
export const cueGroupCount = cueGroups.length;
export const cueBitsByWord = createGroupBitMap(cueGroups);

const maxNameWordCount = 24;

/** Returns the hashes of the words in the id, class names and other attributes that name the purpose of `node`. */
export function hashNameWords({ tag, attrs }: Node): number[] {
  const hashes: number[] = [];
  if (tag === 'body' || tag === 'html') return hashes;
  const appendName = (name: string | undefined): void => {
    if (name) appendWordHashes(name, hashes, maxNameWordCount);
  };
  appendName(attrs.id);
  appendName(attrs.itemprop);
  appendName(attrs['data-testid']);
  if (tag.includes('-')) appendName(tag);
  // WordPress adds a class name for each tag, category and author of a post. Those describe the topic, not the element.
  const className = attrs.class;
  appendName(className?.includes('hentry') ? 'post entry' : className);
  return hashes;
}
