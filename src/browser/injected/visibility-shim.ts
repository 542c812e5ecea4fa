export interface VisibilityShim {
  instrumentWindow(view: typeof window): void;
  /** Whether the page has used an API that works only with native animation frames. */
  needsAnimationFrames(): boolean;
}

/**
 * Makes a hidden tab appear visible to the page, and detects the APIs for which that is insufficient.
 * Serialized into the page: must not reference module scope.
 */
export function createVisibilityShim(): VisibilityShim {
  const frameEventPattern = /^(pagereveal|contentvisibilityautostatechange)$/;
  const documents: Document[] = [];
  let usesFrameApi = false;

  function emulateVisibility(view: typeof window): void {
    const { prototype } = view.Document;
    for (const [name, value] of Object.entries({ hidden: false, visibilityState: 'visible' })) {
      Object.defineProperty(prototype, name, { get: () => value });
    }
    prototype.hasFocus = () => true;
    view.addEventListener('visibilitychange', (event) => event.stopImmediatePropagation(), true);
    // A hidden window reports an outer size of 0.
    Object.assign(view, { outerWidth: view.screen.width, outerHeight: view.screen.height });
    // Chromium skips view transitions in a hidden page, so `ready` would never resolve.
    const nativeStartViewTransition = prototype.startViewTransition;
    prototype.startViewTransition = function (...args) {
      const transition = nativeStartViewTransition.apply(this, args);
      const value = transition.ready.catch(() => transition.updateCallbackDone);
      return Object.defineProperty(transition, 'ready', { value });
    };
  }

  /** Sets `usesFrameApi` when `owner[methodName]` is called with a first argument that satisfies `predicate`. */
  function detectCalls(
    owner: object,
    methodName: string,
    predicate: (argument: unknown) => boolean = () => true,
  ): void {
    const nativeMethod: (...args: unknown[]) => unknown = Reflect.get(owner, methodName);
    Reflect.set(owner, methodName, function (this: unknown, ...args: unknown[]) {
      usesFrameApi ||= predicate(args[0]);
      return nativeMethod.apply(this, args);
    });
  }

  function hasFrameDependentContent(document: Document): boolean {
    return (
      document.getAnimations().some(({ effect }) => effect?.getComputedTiming().endTime !== Infinity) ||
      document.querySelector('img[loading=lazy i], [autofocus]') !== null
    );
  }

  return {
    instrumentWindow(view) {
      documents.push(view.document);
      emulateVisibility(view);
      for (const { prototype } of [view.IntersectionObserver, view.ResizeObserver, view.PerformanceObserver]) {
        detectCalls(prototype, 'observe');
      }
      detectCalls(view.HTMLElement.prototype, 'focus');
      detectCalls(view.HTMLImageElement.prototype, 'decode');
      detectCalls(view.Element.prototype, 'animate');
      detectCalls(view.EventTarget.prototype, 'addEventListener', (type) => frameEventPattern.test(String(type)));
    },
    needsAnimationFrames() {
      usesFrameApi ||= documents.some(hasFrameDependentContent);
      return usesFrameApi;
    },
  };
}
