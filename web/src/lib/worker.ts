// Every worker starts here, and then loads the jobs of one panel.
import { expose, proxy } from "comlink";

const JOBS = {
  hero: () => import("../panels/hero/jobs.js"),
  playground: () => import("../panels/playground/jobs.js"),
  quantization: () => import("../panels/quantization/jobs.js"),
  windows: () => import("../panels/windows/jobs.js"),
  training: () => import("../panels/training/jobs.js"),
  search: () => import("../panels/models/search-jobs.js"),
  classify: () => import("../panels/models/classify-jobs.js"),
  generate: () => import("../panels/models/generate-jobs.js"),
  transcribe: () => import("../panels/models/transcribe-jobs.js"),
  onnx: () => import("../panels/onnx/jobs.js"),
  ort: () => import("../panels/onnx/ort-jobs.js"),
  benchmark: () => import("../panels/benchmark/jobs.js"),
};

export type Jobs = { [Name in keyof typeof JOBS]: Awaited<ReturnType<(typeof JOBS)[Name]>> };

expose({ open: async (name: keyof Jobs) => proxy({ ...(await JOBS[name]()) }) });
