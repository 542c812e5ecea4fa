export interface ChannelMonitor {
  instrumentWindow(view: typeof window): void;
  /** Whether a WebSocket, EventSource or Worker is open. */
  hasOpenChannel(): boolean;
  /** Whether a WebSocket or Worker has delivered no message since its creation or the page's last message to it. */
  isAwaitingReply(): boolean;
  /** Whether the page started a task that could write to storage or cookies after the page unloads. */
  hasBackgroundTask(): boolean;
}

/** Tracks message channels and background tasks. Serialized into the page: must not reference module scope. */
export function createChannelMonitor(): ChannelMonitor {
  const openChannels = new Set<object>();
  const channelsAwaitingReply = new Set<object>();
  let backgroundTaskCount = 0;

  function removeChannel(channel: object): void {
    openChannels.delete(channel);
    channelsAwaitingReply.delete(channel);
  }

  function wrapChannelClass(view: object, className: string, sendMethod?: string, closeMethod = 'close'): void {
    type ChannelClass = (new (...args: unknown[]) => EventTarget) & {
      prototype: Record<string, (...args: unknown[]) => void>;
    };
    const globals = view as Record<string, ChannelClass>;
    const nativeClass = globals[className]!;
    const wrapMethod = (methodName: string, afterCall: (channel: object) => void): void => {
      const nativeMethod = nativeClass.prototype[methodName]!;
      nativeClass.prototype[methodName] = function (...args) {
        nativeMethod.apply(this, args);
        afterCall(this);
      };
    };
    wrapMethod(closeMethod, removeChannel);
    if (sendMethod) {
      wrapMethod(sendMethod, (channel) => {
        if (openChannels.has(channel)) channelsAwaitingReply.add(channel);
      });
    }
    globals[className] = new Proxy(nativeClass, {
      construct(target, args, newTarget) {
        const channel: EventTarget = Reflect.construct(target, args, newTarget);
        openChannels.add(channel);
        if (sendMethod) channelsAwaitingReply.add(channel);
        if (className === 'Worker') backgroundTaskCount++;
        channel.addEventListener('message', () => channelsAwaitingReply.delete(channel));
        for (const type of ['close', 'error']) channel.addEventListener(type, () => removeChannel(channel));
        return channel;
      },
    });
  }

  function trackBackgroundTasks(view: typeof window): void {
    const countCalls = (owner: object | undefined, name: string): void => {
      if (!owner || !(name in owner)) return;
      const proxy = new Proxy(Reflect.get(owner, name), {
        apply(target, thisArg, args) {
          backgroundTaskCount++;
          return Reflect.apply(target, thisArg, args);
        },
        construct(target, args, newTarget) {
          backgroundTaskCount++;
          return Reflect.construct(target, args, newTarget);
        },
      });
      Reflect.set(owner, name, proxy);
    };
    countCalls(view, 'SharedWorker');
    countCalls(view, 'fetchLater');
    countCalls(view.ServiceWorkerContainer?.prototype, 'register');

    const nativeFetch = view.fetch.bind(view);
    view.fetch = (input, init) => {
      const response = nativeFetch(input, init);
      const isKeepalive = init?.keepalive ?? (input as Request | undefined)?.keepalive;
      if (!isKeepalive) return response;
      backgroundTaskCount++;
      return response.finally(() => backgroundTaskCount--);
    };
  }

  return {
    instrumentWindow(view) {
      wrapChannelClass(view, 'WebSocket', 'send');
      wrapChannelClass(view, 'Worker', 'postMessage', 'terminate');
      wrapChannelClass(view, 'EventSource');
      trackBackgroundTasks(view);
    },
    hasOpenChannel: () => openChannels.size > 0,
    isAwaitingReply: () => channelsAwaitingReply.size > 0,
    hasBackgroundTask: () => backgroundTaskCount > 0,
  };
}
