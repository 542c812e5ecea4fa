export const bulletPattern = /^(?:[•◦▪▫‣⁃●○■□◆◇►▶➢➤✓∙·・]\s*|[-–—*∗] )(?=\S)/;
export const itemNumberPattern = /^(\d{1,3})[.)] (?=\S)/;
/** List markers without a Markdown equivalent: `(a)`, `iv.`, `[12]`. */
export const otherMarkerPattern = /^(?:\(?(?:[a-z]|[ivx]{1,4})[.)]|\(\d{1,3}\)|\[\d{1,3}\]) /;
export const sectionNumberPattern = /^(?:\d{1,2}|[A-Z](?=\.\d))((?:\.\d{1,3})*)\.? /;
/** The dots between an entry of a table of contents and its page number. */
export const dotLeaderPattern = /(?: ?[.·]){5,} ?/;
/** Sentence-ending punctuation, optionally followed by closing quotes or brackets and a footnote number. */
export const sentenceEndPattern = /[.!?:。！？：]["'”’)\]）」]{0,2}(?:(?<!\d[.:])\d{1,2})?$/;
export const lowercaseStartPattern = /^\p{Ll}/u;
export const captionPattern =
  /^(?:fig(?:ure|\.)|table|tab\.|listing|algorithm|exhibit|abbildung|tabelle|tableau|tabla|figura|图|圖|図|表) ?[A-Z]?[\dIVX]+(?:[.-]\d+)*(?:[.:：] ?(?!\d)| [-–—] |$)/i;
/** Scripts that put no spaces between words. */
export const unspacedScriptPattern = /[\u0e00-\u0eff\u2e80-\u30ff\u3400-\u9fff\uf900-\ufaff\uff00-\uffef]/;
export const rightToLeftPattern = /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc]/;
export const hangulPattern = /[가-힣]/;
