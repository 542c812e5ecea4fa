import type { VirtualListCollector } from './virtual-list.ts';

/**
 * `none`: the page has no IntersectionObserver target to report and no scroll listener. `virtualList`: scrolling removed
 * rows, and the list is back at its start for `advanceVirtualList`.
 */
export type LazyLoadResult = 'none' | 'triggered' | 'virtualList';

export interface LazyLoader {
  instrumentWindow(view: typeof window): void;
  /** Simulates scrolling to the end, and awaits `afterScroll` after each step. */
  triggerLazyLoading(afterScroll: () => Promise<void>, waitForIdle: () => Promise<unknown>): Promise<LazyLoadResult>;
  /** Collects the virtualized list's current rows and scrolls to the next ones. Returns false at the list's end. */
  advanceVirtualList(afterScroll: () => Promise<void>): Promise<boolean>;
  /** Restores the original scroll positions. Returns false if nothing was scrolled. */
  restoreScrollPosition(): boolean;
}

/**
 * Without `hasLayout`, the browser's positions and sizes are not real, so scrolling can only reveal whether the content
 * depends on it. Serialized into the page: must not reference module scope.
 */
export function createLazyLoader(listCollector: VirtualListCollector, hasLayout: boolean): LazyLoader {
  interface ObserverState {
    callback: IntersectionObserverCallback;
    /** The last reported `isIntersecting` value of each target. */
    targets: Map<Element, boolean>;
  }
  const maxFirstRoundSteps = 20;
  const maxLaterRoundSteps = 3;
  const maxScrollTop = 1_000_000;
  const maxScrollContainers = 5;
  const observers = new Map<IntersectionObserver, ObserverState>();
  const scrollTargets = new Set<EventTarget>();
  const originalPositions = new Map<Element, [top: number, target: EventTarget]>();
  let roundCount = 0;
  let virtualListContainer: [Element, EventTarget] | undefined;

  function trackObservers(view: typeof window): void {
    view.IntersectionObserver = class extends view.IntersectionObserver {
      readonly #state: ObserverState;
      constructor(callback: IntersectionObserverCallback, options?: IntersectionObserverInit) {
        const targets: ObserverState['targets'] = new Map();
        super((entries, observer) => {
          for (const { target, isIntersecting } of entries) {
            if (targets.has(target)) targets.set(target, isIntersecting);
          }
          callback.call(observer, entries, observer);
        }, options);
        this.#state = { callback, targets };
      }
      override observe(target: Element): void {
        super.observe(target);
        observers.set(this, this.#state);
        // Skip links and headings: pages observe them to prefetch and to highlight the table of contents.
        const { targets } = this.#state;
        if (!/^(a|h[1-6])$/.test(target.localName) && !targets.has(target)) targets.set(target, false);
      }
      override unobserve(target: Element): void {
        super.unobserve(target);
        this.#state.targets.delete(target);
      }
      override disconnect(): void {
        super.disconnect();
        this.#state.targets.clear();
        observers.delete(this);
      }
    };
  }

  function trackScrollListeners(view: typeof window): void {
    const { prototype } = view.EventTarget;
    const nativeAddEventListener: EventTarget['addEventListener'] = Reflect.get(prototype, 'addEventListener');
    prototype.addEventListener = function (this: EventTarget | undefined, ...args) {
      if (args[0] === 'scroll') scrollTargets.add(this ?? view);
      nativeAddEventListener.apply(this ?? view, args);
    };
    // Lightpanda's window has its own copy of the method.
    Reflect.deleteProperty(view, 'addEventListener');
    const descriptor = Object.getOwnPropertyDescriptor(view.HTMLElement.prototype, 'onscroll')!;
    Object.defineProperty(view.HTMLElement.prototype, 'onscroll', {
      set(this: HTMLElement, handler) {
        scrollTargets.add(this);
        descriptor.set!.call(this, handler);
      },
    });
  }

  /**
   * Calls each observer with synthetic entries for its targets outside the viewport, and returns whether there were any.
   * This needs no animation frame, and covers targets in nested scroll containers.
   */
  function reportIntersections(): boolean {
    let hasReported = false;
    for (const [observer, { callback, targets }] of observers) {
      const entries = [...targets]
        .filter(([target, isIntersecting]) => !(hasLayout && isIntersecting) && target.checkVisibility())
        .map(([target]) => {
          const rect = target.getBoundingClientRect();
          const rects = { boundingClientRect: rect, intersectionRect: rect, rootBounds: rect };
          return { target, isIntersecting: true, intersectionRatio: 1, time: performance.now(), ...rects };
        });
      if (entries.length === 0) continue;
      hasReported = true;
      try {
        callback.call(observer, entries, observer);
      } catch (error) {
        reportError(error);
      }
    }
    return hasReported;
  }

  /** Maps each scrollable element that has a scroll listener to the target of its scroll events. */
  function findScrollContainers(): Map<Element, EventTarget> {
    const containers = new Map<Element, EventTarget>();
    const targets = [...scrollTargets, ...document.querySelectorAll('[onscroll]')];
    if (onscroll || document.onscroll) targets.unshift(window);
    for (const target of targets) {
      const targetDocument =
        (target as Window).window?.document ?? ((target as Node).nodeType === 9 ? (target as Document) : null);
      const element = targetDocument ? targetDocument.scrollingElement : (target as Element);
      if (!element || (hasLayout && !(element.scrollHeight > element.clientHeight))) continue;
      if (targetDocument || !hasLayout || /auto|scroll/.test(getComputedStyle(element).overflowY)) {
        containers.set(element, targetDocument ?? element);
      }
    }
    return containers;
  }

  function scrollElement(element: Element, top: number, target: EventTarget): void {
    element.scrollTo({ top, behavior: 'instant' });
    // Chromium dispatches its own scroll event only in a native animation frame.
    target.dispatchEvent(new Event('scroll', { bubbles: target !== element }));
  }

  async function scrollToEnd(element: Element, target: EventTarget, afterScroll: () => Promise<void>): Promise<void> {
    const startTop = element.scrollTop;
    const distance = element.scrollHeight - element.clientHeight - startTop;
    if (!originalPositions.has(element)) originalPositions.set(element, [startTop, target]);
    const maxSteps = roundCount === 1 ? maxFirstRoundSteps : maxLaterRoundSteps;
    const stepCount = Math.min(Math.ceil(distance / (element.clientHeight || 1)), maxSteps);
    for (let step = 1; step <= stepCount; step++) {
      scrollElement(element, startTop + (distance * step) / stepCount, target);
      await afterScroll();
    }
  }

  return {
    instrumentWindow(view) {
      trackObservers(view);
      trackScrollListeners(view);
    },
    async triggerLazyLoading(afterScroll, waitForIdle) {
      roundCount++;
      const hasReported = reportIntersections();
      const containers = [...findScrollContainers()].slice(0, hasLayout ? maxScrollContainers : Infinity);
      for (const [element, target] of containers) {
        if (!hasLayout) {
          // Lightpanda keeps a window's scroll position apart from that of its scrolling element.
          (target as Document).defaultView?.scrollTo(0, maxScrollTop);
          scrollElement(element, maxScrollTop, target);
          await afterScroll();
          continue;
        }
        // A framework may render the new rows in a later task.
        const scroll = (): Promise<unknown> => scrollToEnd(element, target, afterScroll).then(waitForIdle);
        if (!(await listCollector.detectList(element, scroll))) continue;
        virtualListContainer = [element, target];
        scrollElement(element, 0, target);
        await afterScroll();
        return 'virtualList';
      }
      return hasReported || containers.length > 0 ? 'triggered' : 'none';
    },
    async advanceVirtualList(afterScroll) {
      const [element, target] = virtualListContainer!;
      const { scrollTop, clientHeight } = element;
      listCollector.collectRows();
      // Consecutive steps overlap, so that no row is skipped.
      scrollElement(element, scrollTop + clientHeight * 0.9, target);
      await afterScroll();
      return element.scrollTop > scrollTop;
    },
    restoreScrollPosition() {
      for (const [element, [top, target]] of originalPositions) scrollElement(element, top, target);
      const wasScrolled = originalPositions.size > 0;
      originalPositions.clear();
      return wasScrolled;
    },
  };
}
