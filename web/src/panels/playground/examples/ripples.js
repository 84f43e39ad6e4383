import { init, linspace } from "smolder-tensor";

await init();

// A column and a row broadcast to a million points.
const y = linspace(-1, 1, 800).unsqueeze(1);
const x = linspace(-1.6, 1.6, 1280);
const waveFrom = (center) => x.sub(center).hypot(y).mul(28).sin();

console.log("Two waves interfere", waveFrom(-0.4).add(waveFrom(0.4)));
