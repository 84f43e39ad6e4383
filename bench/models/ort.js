// onnxruntime-web, wasm provider, with every graph optimization on.
import { IMAGE_SHAPE, testImage, timeTokens } from "./common.js";

async function open({ threads, path }, host) {
  const ort = await host.ort();
  ort.env.wasm.numThreads = threads;
  ort.env.logLevel = "error";
  const bytes = new Uint8Array(await (await host.file(path)).arrayBuffer());
  const session = await ort.InferenceSession.create(bytes, {
    executionProviders: ["wasm"],
    graphOptimizationLevel: "all",
  });
  const int64 = (values, shape) => new ort.Tensor(BigInt64Array.from(values, BigInt), shape);
  return { session, Tensor: ort.Tensor, int64 };
}

/** Sorted by length, so that a batch has little padding. */
export async function minilm(job, host) {
  const { session, int64 } = await open(job, host);
  const order = [...job.sentences.keys()].sort((a, b) => job.sentences[a].length - job.sentences[b].length);
  return async () => {
    const embeddings = [];
    for (let start = 0; start < order.length; start += job.batch) {
      const indices = order.slice(start, start + job.batch);
      const rows = indices.map((index) => job.sentences[index]);
      const { length } = rows.at(-1);
      const padded = (fill) =>
        int64(
          rows.flatMap((row) => Array.from({ length }, (_, i) => (i < row.length ? fill(row[i]) : 0))),
          [rows.length, length],
        );
      const feeds = { input_ids: padded((id) => id), attention_mask: padded(() => 1), token_type_ids: padded(() => 0) };
      const { data, dims } = (await session.run(feeds)).last_hidden_state;
      for (const [row, index] of indices.entries()) {
        embeddings[index] = pooled(data.subarray(row * length * dims[2]), rows[row].length, dims[2]);
      }
    }
    const answer = new Float32Array(embeddings.length * embeddings[0].length);
    for (const [index, embedding] of embeddings.entries()) answer.set(embedding, index * embedding.length);
    return { answer };
  };
}

function pooled(tokens, count, width) {
  const sum = new Float32Array(width);
  for (let token = 0; token < count; token++) for (let i = 0; i < width; i++) sum[i] += tokens[token * width + i];
  const norm = Math.hypot(...sum);
  return sum.map((value) => value / norm);
}

export async function resnet(job, host) {
  const { session, Tensor } = await open(job, host);
  const images = new Tensor(testImage(), IMAGE_SHAPE);
  return async () => ({ answer: (await session.run({ images })).logits.data });
}

function argmax(values) {
  let best = 0;
  for (let i = 1; i < values.length; i++) if (values[i] > values[best]) best = i;
  return best;
}

export async function llama(job, host) {
  const { session, Tensor, int64 } = await open(job, host);
  const pasts = session.inputMetadata.filter(({ name }) => name.startsWith("past"));
  async function* tokens() {
    const feeds = {};
    for (const { name, shape } of pasts) feeds[name] = new Tensor(new Float32Array(), shape.with(2, 0));
    for (let unread = job.prompt, length = unread.length; ; length++) {
      feeds.tokens = int64(unread, [1, unread.length]);
      feeds.last_position = new Tensor(Int32Array.of(length - 1), [1]);
      feeds.length = new Tensor(Int32Array.of(length), []);
      const outputs = await session.run(feeds);
      for (const { name } of pasts) feeds[name] = outputs[name.replace("past", "present")];
      unread = [argmax(outputs.logits.data)];
      yield unread[0];
    }
  }
  return () => timeTokens(tokens(), job);
}
