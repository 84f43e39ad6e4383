// The examples' models, as they are. Inputs start in JavaScript arrays, and results end there.
import { init, scope, tensor } from "smolder-tensor";
import { generateTokens } from "../../examples/models/generation.ts";
import { loadLlama, loadLlamaGguf } from "../../examples/models/llama-files.ts";
import { MiniLM } from "../../examples/models/minilm.ts";
import { ResNet } from "../../examples/models/resnet.ts";
import { IMAGE_SHAPE, testImage, timeTokens } from "./common.js";

const filesOf = (job, host) => (name) => host.file(`${job.path}/${name}`);

export async function minilm(job, host) {
  await init({ threads: job.threads });
  const model = await MiniLM.load(filesOf(job, host), { precision: job.precision });
  return () => ({ answer: scope(() => model.embedTokens(job.sentences).data()) });
}

export async function resnet(job, host) {
  await init({ threads: job.threads });
  const model = await ResNet.load(filesOf(job, host));
  const image = testImage();
  return () => ({ answer: scope(() => model.forward(tensor(image, { shape: IMAGE_SHAPE })).data()) });
}

export async function llama(job, host) {
  await init({ threads: job.threads });
  const model = await (job.path.endsWith(".gguf")
    ? loadLlamaGguf(await host.file(job.path))
    : loadLlama(filesOf(job, host), { precision: job.precision }));
  return () => timeTokens(generateTokens(model, job.prompt, { temperature: 0 }), job);
}
