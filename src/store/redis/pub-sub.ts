import { EventEmitter } from 'node:events';
import type { Redis } from 'ioredis';
import type { PubSub } from '../pub-sub.ts';
import { keyPrefix } from './connection.ts';

/** Maps each topic to a Redis channel, which is subscribed to while this process has a listener for the topic. */
export function createRedisPubSub(subscriber: Redis): PubSub {
  const emitter = new EventEmitter().setMaxListeners(0);

  /**
   * Subscribes, then notifies the listeners once, because a message may have been published before the subscription
   * took effect. Errors here and in `unsubscribe` mean that the connection is down; the `ready` handler resubscribes.
   */
  function subscribeToChannel(topic: string): void {
    subscriber.subscribe(keyPrefix + topic).then(
      () => emitter.emit(topic),
      () => {},
    );
  }

  subscriber.on('message', (channel: string) => emitter.emit(channel.slice(keyPrefix.length)));
  subscriber.on('ready', () => (emitter.eventNames() as string[]).forEach(subscribeToChannel));

  return {
    subscribe(topic, listener) {
      if (emitter.listenerCount(topic) === 0) subscribeToChannel(topic);
      emitter.on(topic, listener);
      return {
        [Symbol.dispose]() {
          emitter.off(topic, listener);
          if (emitter.listenerCount(topic) === 0) subscriber.unsubscribe(keyPrefix + topic).catch(() => {});
        },
      };
    },
  };
}
