/** A wasm file inside a JavaScript module: see host/generated.d.ts. */
export interface Embedded {
  base64: string;
  sharing: [position: number, value: number][];
}

export async function unpack({ base64, sharing }: Embedded, isShared: boolean): Promise<BufferSource> {
  const text = atob(base64);
  const gzipped = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) gzipped[i] = text.charCodeAt(i);
  // A gzip file ends with its size. A Response would be shorter, but Node takes tens of milliseconds to load that class.
  const bytes = new Uint8Array(new DataView(gzipped.buffer).getUint32(text.length - 4, true));
  let filled = 0;
  const write = (chunk: Uint8Array) => {
    bytes.set(chunk, filled);
    filled += chunk.length;
  };
  const { readable, writable } = new DecompressionStream("gzip");
  const writer = writable.getWriter();
  await Promise.all([writer.write(gzipped), writer.close(), readable.pipeTo(new WritableStream({ write }))]);
  if (isShared) for (const [position, value] of sharing) bytes[position] = value;
  return bytes;
}
