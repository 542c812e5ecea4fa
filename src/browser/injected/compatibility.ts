export type Incompatibility = 'script_error' | 'unsupported_feature' | 'scroll_dependent';

export interface CompatibilityMonitor {
  instrumentWindow(view: typeof window): void;
  /** Checks the styles of the loaded page, before it is scrolled. A later change of the text is attributed to scrolling. */
  checkLoadedPage(): Incompatibility | undefined;
  /** Returns whether the page has posted a message to a `MessagePort` since the last call. */
  hasPostedMessage(): boolean;
  /** `textHash` is the hash of the current visible text. */
  findIncompatibility(textHash: number): Incompatibility | undefined;
}

/**
 * Detects pages that Lightpanda may render differently from Chromium.
 * Serialized into the page: must not reference module scope.
 */
export function createCompatibilityMonitor(hasIgnoredDisplayRule: () => boolean): CompatibilityMonitor {
  const { TypeError, ReferenceError } = window;
  let incompatibility: Incompatibility | undefined;
  let lastTextHash: number | undefined;
  let hasScrolled = false;
  let hasPostedMessage = false;

  function recordScriptError(): void {
    incompatibility ??= 'script_error';
  }

  /** Frames are not loaded. A hidden one is assumed to be a tracker. */
  function hasVisibleFrame(): boolean {
    return [...document.querySelectorAll('iframe, frame')].some((frame) => frame.checkVisibility());
  }

  /** Replaces Lightpanda's placeholder geometry, which would hide content that depends on a size or position. */
  function emulateGeometry(view: typeof window): void {
    const getViewportRect = (): DOMRect => new view.DOMRect(0, 0, view.innerWidth, view.innerHeight);
    view.ResizeObserver = class extends view.ResizeObserver {
      constructor(callback: ResizeObserverCallback) {
        super((entries, observer) => {
          const size = [{ inlineSize: view.innerWidth, blockSize: view.innerHeight }];
          const sizes = { borderBoxSize: size, contentBoxSize: size, devicePixelContentBoxSize: size };
          callback.call(
            observer,
            entries.map(({ target }) => ({ target, contentRect: getViewportRect(), ...sizes })),
            observer,
          );
        });
      }
    };
    const { prototype } = view.Element;
    const getNativeRect: () => DOMRect = Reflect.get(prototype, 'getBoundingClientRect');
    // After scrolling, every element is in the viewport, so that each lazy loader runs.
    prototype.getBoundingClientRect = function () {
      return hasScrolled ? getViewportRect() : getNativeRect.call(this);
    };
  }

  return {
    instrumentWindow(view) {
      Object.defineProperty(view.Navigator.prototype, 'webdriver', { get: () => true });
      emulateGeometry(view);
      const nativePostMessage: (...args: never[]) => void = Reflect.get(view.MessagePort.prototype, 'postMessage');
      view.MessagePort.prototype.postMessage = function (...args: unknown[]) {
        hasPostedMessage = true;
        Reflect.apply(nativePostMessage, this, args);
      };
      // A resource's load error does not bubble, so these listeners receive only exceptions.
      view.addEventListener('error', recordScriptError);
      view.addEventListener('unhandledrejection', recordScriptError);
      // Frameworks catch a component's exception and log it. A missing API causes one of these two types.
      for (const level of ['log', 'warn', 'error'] as const) {
        view.console[level] = (...args: unknown[]) => {
          if (args.some((value) => value instanceof TypeError || value instanceof ReferenceError)) recordScriptError();
        };
      }
      for (const className of ['Worker', 'SharedWorker'] as const) {
        const proxy = new Proxy(view[className], {
          construct(target, args, newTarget) {
            incompatibility ??= 'unsupported_feature';
            return Reflect.construct(target, args, newTarget);
          },
        });
        Reflect.set(view, className, proxy);
      }
    },
    checkLoadedPage() {
      hasScrolled = true;
      if (hasIgnoredDisplayRule()) incompatibility ??= 'unsupported_feature';
      return incompatibility;
    },
    hasPostedMessage() {
      const result = hasPostedMessage;
      hasPostedMessage = false;
      return result;
    },
    findIncompatibility(textHash) {
      if (hasScrolled && textHash !== lastTextHash) incompatibility ??= 'scroll_dependent';
      lastTextHash = textHash;
      if (hasVisibleFrame()) incompatibility ??= 'unsupported_feature';
      return incompatibility;
    },
  };
}
