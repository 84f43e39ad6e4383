import { grad, init, linspace, stack } from "smolder-tensor";

await init();

// grad gives a function, so it nests.
const f = (x) => x.tanh().sum();
const slope = grad(f);
const curvature = grad((x) => slope(x).sum());

const x = linspace(-3, 3, 7);
console.log("tanh, and its first two derivatives");
console.log(stack([x.tanh(), slope(x), curvature(x)]));
