// Makes garbage in one synchronous loop, checks what stayed live, and prints the process's peak in MB.
import assert from "node:assert/strict";
import { ones, scope } from "../support/lib.js";

function makeGarbage(elements, gigabytes) {
  const step = ones([elements]);
  const sparse = [];
  let total = step;
  const count = Math.ceil((gigabytes * 1e9) / step.nbytes);
  for (let i = 1; i <= count; i++) {
    total = total.add(step.flip());
    if (i % Math.ceil(count / 4) === 1) sparse.push([i + 1, total.slice([0, null, 1000])]);
  }
  assert.equal(total.max().item(), count + 1);
  for (const [value, view] of sparse) assert.equal(view.min().item(), value);
}

const [elements, gigabytes, isScoped] = process.argv.slice(2).map(Number);
if (isScoped) scope(() => makeGarbage(elements, gigabytes));
else makeGarbage(elements, gigabytes);
console.log((process.resourceUsage().maxRSS * 1024) / 1e6);
