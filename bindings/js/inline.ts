// The package, with its wasm inside its JavaScript: for bundlers that do not copy the files that a module names.
import { type Build, setLocator } from "./host/builds.js";

export * from "./index.js";

async function embedded({ relaxedSimd, isShared }: Build): Promise<BufferSource> {
  const { base64, sharing } = await (relaxedSimd ? import("#relaxed-wasm") : import("#baseline-wasm"));
  const text = atob(base64);
  const gzipped = new Uint8Array(text.length).map((_, index) => text.charCodeAt(index));
  const stream = new Response(gzipped).body?.pipeThrough(new DecompressionStream("gzip"));
  const bytes = new Uint8Array(await new Response(stream).arrayBuffer());
  if (isShared) for (const [position, value] of sharing) bytes[position] = value;
  return bytes;
}

setLocator(embedded);
