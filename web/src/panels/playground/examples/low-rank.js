import { init, linspace } from "smolder-tensor";

await init();

const x = linspace(-1, 1, 96);
const ring = x
  .hypot(x.unsqueeze(1))
  .sub(0.6)
  .abs()
  .lt(0.2)
  .cast("float32");
const { u, s, vh } = ring.svd();

for (const rank of [3, 12]) {
  const left = u.narrow(1, 0, rank).mul(s.narrow(0, 0, rank));
  console.log(
    `A ring at rank ${rank}`,
    left.matmul(vh.narrow(0, 0, rank)),
  );
}
