// The build bundles this module, so that the package contains one vocabulary (1 MB) and not the library's 31 MB.
import { encodeGenerator } from 'gpt-tokenizer/encoding/cl100k_base';
import type { Steps } from '../../core/iteration.ts';

export { clearMergeCache } from 'gpt-tokenizer/encoding/cl100k_base';

/** Page text that spells a special token, such as `<|endoftext|>`, is ordinary text. */
const encodeOptions = { disallowedSpecial: new Set<string>() };
const tokensPerStep = 500;

/** Counts tokens in `cl100k_base`, the encoding of OpenAI's embedding models. */
export function* countTokens(text: string): Steps<number> {
  let tokenCount = 0;
  let nextYieldCount = tokensPerStep;
  for (const tokens of encodeGenerator(text, encodeOptions)) {
    tokenCount += tokens.length;
    if (tokenCount < nextYieldCount) continue;
    nextYieldCount = tokenCount + tokensPerStep;
    yield;
  }
  return tokenCount;
}
