import { init, randn } from "smolder-tensor";

await init();

// An error names the op, the shapes, and what would be right.
const batch = randn([32, 784]);
const weight = randn([256, 784]);
console.log(batch.matmul(weight));
