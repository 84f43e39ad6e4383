import { init, linspace } from "smolder-tensor";

await init();

const x = linspace(-1, 1, 96);
const radius = x.hypot(x.unsqueeze(1));
const ring = radius.sub(0.6).abs().lt(0.2).cast("float32");
const { u, s, vh } = ring.svd();

for (const rank of [3, 12]) {
  const left = u.narrow(1, 0, rank).mul(s.narrow(0, 0, rank));
  const right = vh.narrow(0, 0, rank);
  console.log(`A ring at rank ${rank}`, left.matmul(right));
}
