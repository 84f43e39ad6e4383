import { init, linspace, manualSeed, stack } from "smolder-tensor";
import * as nn from "smolder-tensor/nn";
import * as optim from "smolder-tensor/optim";

await init();
manualSeed(0);

const x = linspace(-3, 3, 64).unsqueeze(1);
const model = new nn.Sequential(
  new nn.Linear(1, 32),
  new nn.Tanh(),
  new nn.Linear(32, 1),
);
const optimizer = new optim.AdamW(model, { lr: 0.02 });

for (let step = 0; step <= 600; step++) {
  const loss = optimizer.minimize(() =>
    model.forward(x).mseLoss(x.sin()),
  );
  if (step % 200 === 0)
    console.log(`step ${step}: loss ${loss.toFixed(5)}`);
}

const both = stack([x.sin(), model.forward(x)]);
console.log(
  "The sine, and what was learned",
  both.slice(null, [0, null, 9], 0),
);
