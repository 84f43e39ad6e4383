import { hannWindow, init, linspace } from "smolder-tensor";

await init();

// A rising tone and a warbling one, two seconds at 8 kHz.
const t = linspace(0, 2, 16000);
const rising = t.square().mul(5500).sin();
const warbling = t.mul(14).sin().mul(260).add(t.mul(13000)).sin();

const spectra = rising
  .add(warbling)
  .stft(256, { hopLength: 64, window: hannWindow(256) });
console.log("Frequency over time", spectra.norm(-1).log1p().flip(0));
