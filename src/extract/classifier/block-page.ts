import { createFailure, type Failed } from '../../core/failure.ts';
import type { ContentSummary } from './content-summary.ts';
import type { DocumentIndex } from '../html/document-index.ts';
import { getClassAttribute, findClosest, type Node, getRawText, getNormalizedText } from '../html/tree.ts';
import { isHidden } from '../html/hidden.ts';

const challengeTitlePattern =
  /^(?:just a moment|attention required|checking (?:your browser|if the site)|access (?:to this page has been )?denied|pardon our interruption|are you (?:a )?(?:human|robot)|(?:human|bot|security) (?:verification|check)|robot (?:check|or human)|verify(?:ing)? (?:that )?you|making sure you.re not a bot|ddos-guard|client challenge|vercel security checkpoint|request (?:rejected|blocked)|you have been blocked|one more step|captcha)[^a-z]*(?:$|[|–-]|cloudflare|before|are |re )/i;
const challengeTextPattern =
  /(?:verify|verifying|confirm|prove|show|make sure|making sure) (?:that )?you(?: are|.re) (?:not )?(?:a )?(?:human|robot|bot|real person)|checking (?:your browser|if the site connection)|(?:complete|solve) the (?:captcha|security check|challenge)|enable javascript and cookies to continue|enable js and disable any ad ?blocker|unusual traffic from your|press (?:&|and) hold|you have been blocked|incapsula incident|the requested url was rejected|(?:type|enter) the characters you see|kein (?:roboter|bot) sind|dass sie ein mensch|(?:n.êtes pas un robot|êtes (?:un )?humain)|no eres un robot|вы не робот|人机验证|安全验证|ロボットではない/i;
/** Identifiers that bot protection services emit only on their challenge pages. */
const challengeMarkupPattern =
  /_cf_chl_opt|captcha-delivery\.com\/[ci]\.js|_Incapsula_Resource\?(?:CWUDNSAI|SWUDNSAI)|px-captcha|anubis_challenge|AwsWafIntegration\.(?:checkForceRefresh|saveReferrer)|gokuProps|sucuri_cloudproxy_js|\/\.well-known\/sgcaptcha|\/_sec\/verify/;
const captchaWidgetPattern = /cf-turnstile|g-recaptcha|h-captcha|challenge-form|captcha/i;
const loginTextPattern =
  /\b(?:log|sign)[ -]?(?:in|on)\b|authenticat|password[ -]protected|members only|anmeld|einloggen|connexion|connecter|iniciar sesi|inicia sesi|accedi|entrar|inloggen|войти|вход|登录|登入|ログイン|로그인|تسجيل الدخول|התחבר/i;
const loginRequiredPattern =
  /\b(?:(?:log|sign)[ -]?in|(?:logged|signed)[ -]in) (?:or \w+ (?:\w+ ){0,2})?to (?:continue|view|see|read|access)(?! (?:the |all )?(?:comments|replies|prices?))|\b(?:login|sign-in|authentication) (?:is )?required/i;
const loginPathPattern = /\/(?:log|sign)[-_]?(?:in|on)(?:\.\w+)?(?:\/identifier)?\/?$/i;
const identityFieldPattern = /e-?mail|user|login|identifier|phone/i;
const singleSignOnPattern =
  /^(?:continue|(?:log|sign)[ -]?(?:in|on)) (?:with|using|via) \S|^(?:use )?(?:single sign-on|sso)$/i;

/**
 * Returns a `target_refused` failure if the page is a bot challenge or a login wall. A page with `proseSize` above 900
 * is neither, so an article about CAPTCHAs, or one with a login form beside it, is content.
 */
export function detectBlockPage(
  documentIndex: DocumentIndex,
  summary: ContentSummary,
  url: string | undefined,
): Failed | undefined {
  if (summary.proseSize > 900) return undefined;
  const title = documentIndex.title ? getNormalizedText(documentIndex.title) : '';
  if (isBotChallenge(documentIndex, summary, title))
    return createFailure('target_refused', 'The site responded with a bot challenge instead of the requested page.');
  if (isLoginWall(documentIndex, summary, title) || isLoginStep(documentIndex, summary, title, url))
    return createFailure('target_refused', 'The site responded with a login wall instead of the requested page.', {
      loginWall: true,
    });
  return undefined;
}

function isBotChallenge(
  documentIndex: DocumentIndex,
  { proseSize, size, text, heading, elements }: ContentSummary,
  title: string,
): boolean {
  const sources = [...documentIndex.scripts, ...documentIndex.frames].map((node) => node.attrs.src ?? getRawText(node));
  const markup = [...sources, ...documentIndex.ids.keys(), ...elements.map(getClassAttribute)].join(' ');
  const hasMatchingTitle = challengeTitlePattern.test(title) || challengeTitlePattern.test(heading);
  const hasChallengeText =
    challengeTextPattern.test(text) ||
    (size < 100 && documentIndex.noscripts.some((node) => challengeTextPattern.test(getRawText(node))));
  const hasWidget = captchaWidgetPattern.test(markup);
  if (challengeMarkupPattern.test(markup)) return size < 200 || hasMatchingTitle || hasChallengeText;
  if (hasMatchingTitle && hasChallengeText)
    return proseSize < 300 || hasWidget || /ray id|reference (?:id|#)/i.test(text);
  if (hasMatchingTitle) return size < (hasWidget ? 400 : 200);
  // A CAPTCHA beside a message or identity field protects that form and does not block the page.
  const hasUserForm = documentIndex.controls.some(
    (field) =>
      (isIdentityField(field) || (field.tag === 'textarea' && !captchaWidgetPattern.test(field.attrs.name ?? ''))) &&
      !findClosest(field, isHiddenOrPeripheral),
  );
  return hasChallengeText && !hasUserForm && size < (hasWidget ? 250 : 120);
}

function isHiddenOrPeripheral(node: Node): boolean {
  return isHidden(node) || /^(?:nav|aside|footer|template)$/.test(node.tag);
}

function isIdentityField({ tag, attrs: { type = 'text', name, id, autocomplete } }: Node): boolean {
  return (
    tag === 'input' &&
    /^(?:text|email|tel)$/i.test(type) &&
    identityFieldPattern.test(`${type} ${name} ${id} ${autocomplete}`)
  );
}

/** Detects a login page without a password field: identifier-first login, or single sign-on. */
function isLoginStep(
  documentIndex: DocumentIndex,
  summary: ContentSummary,
  title: string,
  url: string | undefined,
): boolean {
  if (summary.proseSize > 350 || summary.size > 600 || summary.elements.some(({ tag }) => tag === 'pre')) return false;
  const isLabeledAsLogin =
    [summary.heading, ...title.split(/ [|·–—-] /)].some((name) => name.search(loginTextPattern) === 0) ||
    loginPathPattern.test(URL.parse(url ?? '')?.pathname ?? '');
  const isLoginControl = (node: Node): boolean =>
    isIdentityField(node) || singleSignOnPattern.test(node.attrs.value ?? getNormalizedText(node));
  // Ignore links if the heading itself matches: a guide titled "Sign in with a key" links to similarly titled guides.
  const links = singleSignOnPattern.test(summary.heading) ? [] : summary.elements.filter(({ tag }) => tag === 'a');
  return (
    isLabeledAsLogin &&
    [...documentIndex.controls, ...links].some(
      (node) => isLoginControl(node) && !findClosest(node, isHiddenOrPeripheral),
    )
  );
}

function isLoginWall(
  documentIndex: DocumentIndex,
  { proseSize, size, text, heading }: ContentSummary,
  title: string,
): boolean {
  const hasMatchingTitle = loginTextPattern.test(title) || (loginTextPattern.test(heading) && size < 600);
  const hasPasswordField = documentIndex.controls.some(
    (field) =>
      field.attrs.type?.toLowerCase() === 'password' &&
      !findClosest(
        field,
        (ancestor) => isHiddenOrPeripheral(ancestor) || (ancestor.tag === 'header' && !hasMatchingTitle),
      ),
  );
  if (loginRequiredPattern.test(text)) {
    if (size >= 600) return false;
    if (hasPasswordField) return proseSize < 350;
    return proseSize < (hasMatchingTitle ? 250 : 120);
  }
  if (!hasPasswordField) return false;
  if (hasMatchingTitle) return proseSize < 350;
  return size < 200 && proseSize < (loginTextPattern.test(text) ? 100 : 40);
}
