/** A wasm file inside a JavaScript module: see host/generated.d.ts. */
export interface Embedded {
  base64: string;
  sharing: [position: number, value: number][];
}

export async function unpack({ base64, sharing }: Embedded, isShared: boolean): Promise<BufferSource> {
  const text = atob(base64);
  const gzipped = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) gzipped[i] = text.charCodeAt(i);
  const stream = new Response(gzipped).body?.pipeThrough(new DecompressionStream("gzip"));
  const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
  if (isShared) for (const [position, value] of sharing) bytes[position] = value;
  return bytes;
}
