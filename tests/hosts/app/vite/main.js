// The page and a worker both use the package.
import * as lib from "smolder-tensor";
import { compute, report } from "../compute.js";

const worker = new Worker(new URL("./worker.js", import.meta.url), { type: "module" });
const fromWorker = new Promise((resolve) => worker.addEventListener("message", ({ data }) => resolve(data)));
report(Promise.all([compute(lib, { threads: 2 }), fromWorker]));
