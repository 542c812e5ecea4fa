import { franc } from 'franc-min';
import { bundledLanguages, type LanguageFiles } from './languages.ts';

/** The languages that franc detects and whose accents the bundled models lack. Tesseract has the same codes. */
const accentedLanguages = ['ces', 'hrv', 'hun', 'ita', 'pol', 'por', 'ron', 'swe', 'tur', 'vie'];
/** Trigram statistics are unreliable on fewer words. Only lowercase words count, which excludes names and labels. */
const minWordCount = 20;

/** Returns the Tesseract code of the language of `text`, or undefined if `text` has too little prose. */
export function detectLanguage(text: string): string | undefined {
  const words = text.match(/(?<=^|\s)\p{Ll}+(?=[,.;:!?]?(?:\s|$))/gu) ?? [];
  if (words.length < minWordCount) return undefined;
  return franc(words.join(' '), { only: [...bundledLanguages, ...accentedLanguages] });
}

/** Returns whether `text` is prose in a Latin-script language whose model is not in `languageFiles`. */
export function isInMissingLanguage(text: string, languageFiles: LanguageFiles): boolean {
  const language = detectLanguage(text) ?? '';
  return accentedLanguages.includes(language) && !(language in languageFiles);
}
