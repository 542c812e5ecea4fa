import { once } from 'node:events';
import { connect } from 'node:net';
import { WebSocket } from 'ws';
import { CdpConnection, type CdpMessage } from './connection.ts';

/** CDP over a WebSocket on a Unix domain socket. */
export class WebSocketConnection extends CdpConnection {
  readonly #socket: WebSocket;

  private constructor(socket: WebSocket) {
    super();
    this.#socket = socket;
    socket.on('message', (data: Buffer) => {
      try {
        this.dispatchMessage(JSON.parse(data.toString()));
      } catch {
        // A malformed message must end only this connection, not the process.
        this.close();
      }
    });
    socket.on('close', () => this.close()).on('error', () => this.close());
  }

  static async open(socketPath: string): Promise<WebSocketConnection> {
    const socket = new WebSocket('ws://localhost/', {
      createConnection: () => connect(socketPath),
      perMessageDeflate: false,
    });
    await once(socket, 'open');
    return new WebSocketConnection(socket);
  }

  override writeMessage(message: CdpMessage): void {
    this.#socket.send(JSON.stringify(message));
  }

  override close(): void {
    super.close();
    this.#socket.terminate();
  }
}
