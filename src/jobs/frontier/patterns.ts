import { RE2JS } from 're2js';

/** Returns an error message if the include or exclude `pattern` is not valid RE2 syntax, otherwise undefined. */
export function validatePattern(pattern: string): string | undefined {
  try {
    RE2JS.compile(pattern);
    return undefined;
  } catch (error) {
    const hint = /\(\?<?[=!]|\\\d/.test(pattern) ? ' Look-arounds and back-references are not supported.' : '';
    return `${JSON.stringify(pattern)} is not a valid regular expression: ${(error as Error).message}.${hint}`;
  }
}

/** Returns a predicate that tests whether any of `patterns` matches any of `texts`, in linear time. */
export function createPatternMatcher(patterns: string[]): (texts: string[]) => boolean {
  const expressions = patterns.map((pattern) => RE2JS.compile(pattern));
  return (texts) => expressions.some((pattern) => texts.some((text) => pattern.test(text)));
}
