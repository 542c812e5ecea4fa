import { setTimeout as sleep } from 'node:timers/promises';
import type { Locator } from 'playwright-core';
import { createFailure, type Failed, type Result } from '../../core/failure.ts';
import type { Action } from '../../core/options.ts';
import type { ActionOutput } from '../render-types.ts';
import { contextDestroyedPattern, type Tab } from '../tabs/tab.ts';
import { captureHtml, captureScreenshot, loadAssets } from './capture.ts';
import type { ReadinessDetector } from './readiness-detector.ts';

/** How long an action waits for its element once the page is ready. */
const elementTimeoutMs = 3000;
const maxClicks = 100;
const maxReturnChars = 1_000_000;

function createLocator({ page }: Tab, selector: string): Locator {
  return page.locator(`css=${selector}`);
}

/** Returns the first line of a Playwright error, without the method name prefix and the call log. */
function formatErrorMessage(error: unknown): string {
  const [firstLine = ''] = (error instanceof Error ? error.message : String(error)).split('\n');
  return firstLine.replace(/^\w+\.\w+: /, '').slice(0, 300);
}

/** Waits until `selector` matches, limited only by the render's deadline. Returns a failure if it is invalid CSS. */
export async function waitForSelector(tab: Tab, selector: string): Promise<Failed | undefined> {
  try {
    await createLocator(tab, selector).first().waitFor({ state: 'attached' });
    return undefined;
  } catch (error) {
    if (!/selector/i.test(formatErrorMessage(error))) throw error;
    return createFailure(
      'invalid_parameter',
      `The selector to wait for, ${JSON.stringify(selector)}, is not valid CSS.`,
    );
  }
}

async function waitForVisibleElements(tab: Tab, selector: string): Promise<Locator> {
  const locator = createLocator(tab, selector).filter({ visible: true });
  try {
    await locator.first().waitFor({ timeout: elementTimeoutMs });
  } catch (error) {
    if ((error as Error).name !== 'TimeoutError') throw error;
    throw new Error(`no visible element matches the selector after ${elementTimeoutMs} ms`, { cause: error });
  }
  return locator;
}

async function clickElements(tab: Tab, selector: string, shouldClickAll = false): Promise<void> {
  const locator = await waitForVisibleElements(tab, selector);
  // Resolve to element handles first, because a click may change which elements match.
  const elements = await locator.elementHandles();
  for (const element of elements.slice(0, shouldClickAll ? maxClicks : 1)) {
    // Fall back to a synthetic event, because an overlay such as a banner intercepts mouse clicks.
    await element.click({ timeout: 1000, noWaitAfter: true }).catch(() => element.dispatchEvent('click'));
  }
}

async function scrollOneScreen(tab: Tab, direction: 'up' | 'down', selector?: string): Promise<void> {
  const container = selector ? await waitForVisibleElements(tab, selector) : createLocator(tab, ':root');
  await container.first().evaluate(
    (element, sign) => {
      if (element === document.documentElement || element === document.body) {
        scrollBy({ top: sign * innerHeight, behavior: 'instant' });
      } else {
        element.scrollBy({ top: sign * element.clientHeight, behavior: 'instant' });
      }
      return new Promise((resolve) => requestAnimationFrame(resolve));
    },
    direction === 'down' ? 1 : -1,
  );
}

/** Evaluates `script` and returns the value of its last expression or of its `return` statement. */
async function executeScript({ cdp }: Tab, script: string): Promise<ActionOutput['javascriptReturns'][number]> {
  const params = { awaitPromise: true, returnByValue: true, userGesture: true };
  let response = await cdp.send('Runtime.evaluate', { ...params, expression: `{${script}\n}` });
  const errorDescription = response.exceptionDetails?.exception?.description ?? '';
  if (/^SyntaxError: (Illegal return|await is only valid)/.test(errorDescription)) {
    response = await cdp.send('Runtime.evaluate', { ...params, expression: `(async () => {${script}\n})()` });
  }
  const { result, exceptionDetails } = response;
  if (exceptionDetails) {
    const { exception, text } = exceptionDetails;
    throw new Error(exception?.description ?? String(exception?.value ?? text));
  }
  const value: unknown = result.value ?? result.unserializableValue ?? null;
  const jsonLength = JSON.stringify(value).length;
  if (jsonLength > maxReturnChars) {
    throw new Error(`the return value has ${jsonLength} characters of JSON (limit: ${maxReturnChars})`);
  }
  return { type: result.type, value };
}

async function runAction(tab: Tab, action: Action, output: ActionOutput, signal: AbortSignal): Promise<Failed | void> {
  const { page } = tab;
  switch (action.type) {
    case 'wait':
      if (action.milliseconds) await sleep(action.milliseconds, undefined, { signal });
      return action.selector ? waitForSelector(tab, action.selector) : undefined;
    case 'click':
      return clickElements(tab, action.selector, action.all);
    case 'write':
      if (action.selector) {
        const locator = await waitForVisibleElements(tab, action.selector);
        await locator.first().focus({ timeout: elementTimeoutMs });
      }
      return page.keyboard.type(action.text);
    case 'press':
      return page.keyboard.press(action.key);
    case 'scroll':
      return scrollOneScreen(tab, action.direction, action.selector);
    case 'screenshot':
      output.screenshots.push(await captureScreenshot(tab, action));
      return undefined;
    case 'scrape': {
      const result = await captureHtml(tab, signal);
      if (!result.ok) return result;
      output.scrapes.push({ url: result.url, html: result.html });
      return undefined;
    }
    case 'pdf': {
      const { format, landscape, scale } = action;
      await loadAssets(tab);
      output.pdfs.push(await page.pdf({ format, landscape, scale, printBackground: true }));
      return undefined;
    }
    case 'executeJavascript':
      try {
        output.javascriptReturns.push(await executeScript(tab, action.script));
      } catch (error) {
        if (!contextDestroyedPattern.test(String(error))) throw error;
        output.javascriptReturns.push({ type: 'undefined', value: null });
      }
      return undefined;
  }
}

/** Runs `actions` in order. After each action that can change the page, waits until the content is stable. */
export async function runActions(
  tab: Tab,
  actions: Action[],
  readinessDetector: ReadinessDetector,
  signal: AbortSignal,
): Promise<Result<{ output: ActionOutput }>> {
  const output: ActionOutput = { screenshots: [], scrapes: [], javascriptReturns: [], pdfs: [] };
  for (const [index, action] of actions.entries()) {
    try {
      const failure = await runAction(tab, action, output, signal);
      if (failure) return failure;
    } catch (error) {
      signal.throwIfAborted();
      const selector = 'selector' in action && action.selector ? ` ${JSON.stringify(action.selector)}` : '';
      const message = `Action ${index + 1} (${action.type}${selector}) failed: ${formatErrorMessage(error)}`;
      return createFailure('invalid_parameter', message);
    }
    if (!['screenshot', 'scrape', 'pdf'].includes(action.type)) await readinessDetector.waitForStableContent();
  }
  return { ok: true, output };
}
