// Unpacks the data block: a JSON header, then columns of variable-length numbers, deflated and in base64.

export class Payload {
  /** @param {Uint8Array} bytes */
  constructor(bytes) {
    this.bytes = bytes;
    this.at = 0;
    /** @type {Header} */
    this.header = JSON.parse(this.text());
  }

  number() {
    let value = 0;
    for (let unit = 1; ; unit *= 128) {
      const byte = this.bytes[this.at++];
      value += (byte & 127) * unit;
      if (!(byte & 128)) return value;
    }
  }

  text() {
    const size = this.number();
    this.at += size;
    return new TextDecoder("utf-8", { ignoreBOM: true }).decode(this.bytes.subarray(this.at - size, this.at));
  }

  /** @param {number} count */
  indexes(count) {
    const column = new Uint32Array(count);
    for (let i = 0; i < count; i++) column[i] = this.number();
    return column;
  }

  /** @param {number} count */
  amounts(count) {
    const column = new Float64Array(count);
    for (let i = 0; i < count; i++) column[i] = this.number();
    return column;
  }

  /** @param {number} count */
  doubles(count) {
    this.at += 8 * count;
    return new Float64Array(this.bytes.slice(this.at - 8 * count, this.at).buffer);
  }
}

/** @param {string} base64 */
export async function unpack(base64) {
  const text = atob(base64);
  const packed = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
  const inflater = new (/** @type {any} */ (globalThis).DecompressionStream)("deflate");
  const stream = /** @type {any} */ (new Response(packed).body).pipeThrough(inflater);
  return new Payload(new Uint8Array(await new Response(stream).arrayBuffer()));
}
