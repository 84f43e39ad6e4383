import { init, manualSeed, ones, randn } from "smolder-tensor";

await init();
manualSeed(1);

// Ops are synchronous, and mean what they mean in PyTorch.
const tokens = randn([6, 16], { std: 0.6 });
const scores = tokens.matmul(tokens.transpose()).div(4);
const future = ones([6, 6]).triu(1).gt(0);
const weights = scores.maskedFill(future, -Infinity).softmax();
console.log("Causal attention", weights);

// Quantized tensors go wherever floats do.
const packed = randn([512, 16]).quantize({ bits: 4 });
const output = weights.matmul(tokens).linear(packed);
console.log(`Through ${packed.dtype} weights:`, output.shape);
