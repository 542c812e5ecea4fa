import { createCipheriv, createDecipheriv, createHmac, hkdfSync, randomBytes, timingSafeEqual } from 'node:crypto';

const ivBytes = 12;
const tagBytes = 16;

/** Encrypts (AES-256-GCM) and signs (HMAC-SHA-256) with keys that HKDF derives from the service's secret. */
export class Keyring {
  readonly #encryptionKey: Buffer;
  readonly #signingKey: Buffer;

  constructor(secret: string) {
    // The salt and labels are part of the stored format: other values derive other keys.
    const deriveKey = (label: string): Buffer => Buffer.from(hkdfSync('sha256', secret, 'leafmill', label, 32));
    this.#encryptionKey = deriveKey('seal');
    this.#signingKey = deriveKey('sign');
  }

  encryptBytes(plaintext: Uint8Array): Buffer {
    const iv = randomBytes(ivBytes);
    const cipher = createCipheriv('aes-256-gcm', this.#encryptionKey, iv);
    return Buffer.concat([iv, cipher.update(plaintext), cipher.final(), cipher.getAuthTag()]);
  }

  decryptBytes(ciphertext: Uint8Array): Buffer {
    const decipher = createDecipheriv('aes-256-gcm', this.#encryptionKey, ciphertext.subarray(0, ivBytes));
    decipher.setAuthTag(ciphertext.subarray(-tagBytes));
    try {
      return Buffer.concat([decipher.update(ciphertext.subarray(ivBytes, -tagBytes)), decipher.final()]);
    } catch (cause) {
      throw new Error(
        'Decryption failed: AES-GCM authentication tag mismatch. Check that LEAFMILL_SECRET is identical in every process.',
        { cause },
      );
    }
  }

  encryptJson(value: unknown): string {
    return this.encryptBytes(Buffer.from(JSON.stringify(value))).toString('base64url');
  }

  decryptJson<Value>(ciphertext: string): Value {
    return JSON.parse(this.decryptBytes(Buffer.from(ciphertext, 'base64url')).toString()) as Value;
  }

  sign(text: string): string {
    return createHmac('sha256', this.#signingKey).update(text).digest('base64url');
  }

  verify(text: string, signature: string): boolean {
    const expected = Buffer.from(this.sign(text));
    const actual = Buffer.from(signature);
    return expected.length === actual.length && timingSafeEqual(expected, actual);
  }
}
