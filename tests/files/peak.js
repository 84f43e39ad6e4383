// Loads one file in a fresh process, and prints by how much its memory rose.
import { memory } from "../support/lib.js";
import { loaderOf } from "./support.js";

const [path] = process.argv.slice(2);
const before = process.memoryUsage.rss();
let peak = before;
const onProgress = () => {
  peak = Math.max(peak, process.memoryUsage.rss());
};
const tensors = Object.values(await loaderOf(path)(path, { onProgress }));
onProgress();
const total = tensors.reduce((sum, t) => sum + t.nbytes, 0);
console.log(JSON.stringify({ grown: peak - before, resident: memory().bytes, total }));
