const romanNumerals = Object.entries({
  m: 1000,
  cm: 900,
  d: 500,
  cd: 400,
  c: 100,
  xc: 90,
  l: 50,
  xl: 40,
  x: 10,
  ix: 9,
  v: 5,
  iv: 4,
  i: 1,
});
const ordinalSuffixes: Record<string, string> = { one: 'st', two: 'nd', few: 'rd' };
const ordinalRules = new Intl.PluralRules('en', { type: 'ordinal' });

function formatRoman(number: number): string {
  let text = '';
  for (const [numeral, value] of romanNumerals) {
    text += numeral.repeat(Math.floor(number / value));
    number %= value;
  }
  return text;
}

/** After `z`, word processors continue with `aa`, `bb` and so on. */
const formatLetter = (number: number): string =>
  String.fromCharCode(97 + ((number - 1) % 26)).repeat(Math.ceil(number / 26));

function formatHan(number: number): string {
  if (number > 99) return String(number);
  const getDigit = (digit: number): string => ' 一二三四五六七八九'[digit]!.trim();
  return `${number >= 20 ? getDigit(Math.floor(number / 10)) : ''}${number >= 10 ? '十' : ''}${getDigit(number % 10)}`;
}

/** Formats a list counter. `format` is a name of Word or OpenDocument. An unknown format is decimal. */
export function formatCounter(number: number, format: string): string {
  if (format === 'none' || format === '' || format === 'bullet') return '';
  if (format === 'decimalZero') return String(number).padStart(2, '0');
  if (number < 1 || number > 3999) return String(number);
  if (format === 'lowerLetter' || format === 'a') return formatLetter(number);
  if (format === 'upperLetter' || format === 'A') return formatLetter(number).toUpperCase();
  if (format === 'lowerRoman' || format === 'i') return formatRoman(number);
  if (format === 'upperRoman' || format === 'I') return formatRoman(number).toUpperCase();
  if (format === 'ordinal') return `${number}${ordinalSuffixes[ordinalRules.select(number)] ?? 'th'}`;
  if (format === 'decimalEnclosedCircle' && number <= 20) return String.fromCharCode(0x245f + number);
  return /^(?:chinese|japanese|taiwanese)Counting/.test(format) ? formatHan(number) : String(number);
}
