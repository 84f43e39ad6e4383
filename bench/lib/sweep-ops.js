// A call of every op, for bench/sweep.js. Each is given `t`, which makes inputs in the layout under test:
//   t.x, t.y     [n, n], in (0.05, 0.95)       t.mask     [n, n] of bool      t.ints    [n, n] of int32 below n
//   t.row        [n]                           t.rows     [n] of int32 below n
//   t.of(shape)  the same values as t.x        t.n        the side, a multiple of 16
// It gives the arguments: the first is `this`, unless the op is a function of the package.

const each = (names, argumentsOf) => names.split(" ").map((name) => [name, argumentsOf]);

const volume = (t, rank) => t.of([1, 16, ...[[(t.n * t.n) / 16], [t.n / 4, t.n / 4], [4, t.n / 8, t.n / 8]][rank - 1]]);
const filter = (t, rank) => t.of([16, 16, ...Array(rank).fill(3)]);
/** Cubic work is done on a smaller matrix. It is symmetric and positive definite. */
const square = (t, lib) => {
  const x = t.of([t.n / 4, t.n / 4]);
  return x.add(x.transpose()).add(lib.eye(t.n / 4, { dtype: x.dtype }).mul(t.n));
};
const heads = (t) => t.of([1, 4, t.n / 2, 32]);
const pairs = (t) => t.ints.reshape([-1, 2]);

/** A name may be followed by a space and a note. */
// biome-ignore format: one line a family
export const CALLS = [
  ...each("neg abs sign square reciprocal sqrt rsqrt exp expm1 log log2 log10 log1p sin cos tan asin acos atan", (t) => [t.x]),
  ...each("sinh cosh tanh asinh atanh erf floor ceil round trunc isNan isInf isFinite", (t) => [t.x]),
  ...each("relu leakyRelu elu selu gelu silu mish sigmoid logSigmoid softplus softsign hardSigmoid hardSwish glu", (t) => [t.x]),
  ...each("softmax logSoftmax normalize layerNorm rmsNorm sort argsort bernoulli cov trace triu tril data toArray toString", (t) => [t.x]),
  ...each("flatten transpose squeeze flip diagonal contiguous unbind detach quantize fakeQuantize rfft", (t) => [t.x]),
  ...each("add sub mul div pow remainder fmod maximum minimum atan2 hypot logAddExp eq ne lt le gt ge isClose allClose", (t) => [t.x, t.y]),
  ...each("cosineSimilarity mseLoss l1Loss huberLoss bceWithLogits klDiv", (t) => [t.x, t.y]),
  ...each("logicalAnd logicalOr logicalXor", (t) => [t.mask, t.mask]),
  ...each("logicalNot nonzero any all", (t) => [t.mask]),
  ...each("bitwiseAnd bitwiseOr bitwiseXor shiftLeft shiftRight", (t) => [t.ints, t.ints]),
  ...each("sum mean prod max min logSumExp variance std norm argmax argmin", (t) => [t.x]),
  ...[0, 1].flatMap((dim) =>
    each("sum mean prod max min logSumExp variance norm argmax median cumsum cumprod cummax cummin", (t) => [t.x, dim])
      .map(([name, argumentsOf]) => [`${name} dim ${dim}`, argumentsOf])),
  ["softmax dim 0", (t) => [t.x, 0]], ["sort dim 0", (t) => [t.x, 0]], ["topk", (t) => [t.x, 5]],
  ["acosh", (t) => [t.x.add(1)]], ["bitwiseNot", (t) => [t.ints]], ["clamp", (t) => [t.x, 0.2, 0.8]],
  ["lerp", (t) => [t.x, t.y, 0.3]], ["add row", (t) => [t.x, t.row]], ["add column", (t) => [t.x, t.row.unsqueeze(1)]],
  ["mul number", (t) => [t.x, 3]], ["pow 3", (t) => [t.x, 3]], ["add int32", (t) => [t.ints, t.ints]], ["prelu", (t) => [t.x, t.row]],
  ...["float16", "bfloat16", "float64", "int8", "int32", "int64", "bool"].map((dtype) => [`cast ${dtype}`, (t) => [t.x, dtype]]),

  ["reshape", (t) => [t.x, [-1, 16]]], ["swapDims", (t) => [t.x, 0, 1]], ["permute", (t) => [t.x, [1, 0]]],
  ["moveDim", (t) => [t.x, 0, 1]], ["unsqueeze", (t) => [t.x, 0]], ["expand", (t) => [t.x, [2, t.n, t.n]]],
  ["unfold", (t) => [t.x, 1, 4, 2]], ["slice", (t) => [t.x, [1, -1]]], ["narrow", (t) => [t.x, 1, 1, 4]],
  ["split", (t) => [t.x, t.n / 2]], ["chunk", (t) => [t.x, 2]], ["repeat", (t) => [t.x, [1, 2]]],
  ["repeatInterleave", (t) => [t.x, 2, 1]], ["roll", (t) => [t.x, 3, 1]],
  ...["constant", "reflect"].map((mode) => [`pad ${mode}`, (t) => [t.x, [[1, 1], [2, 2]], { mode }]]),
  ["cat", (t) => [[t.x, t.y], 1]], ["stack", (t) => [[t.x, t.y]]], ["stack last", (t) => [[t.x, t.y], 2]],
  ["where", (t) => [t.mask, t.x, t.y]], ["meshgrid", (t) => [[t.row, t.row]]],
  ...[0, 1].map((dim) => [`indexSelect dim ${dim}`, (t) => [t.x, dim, t.rows]]),
  ["indexAdd", (t) => [t.x, 0, t.rows, t.y]], ["gather", (t) => [t.x, 1, t.ints]], ["scatter", (t) => [t.x, 1, t.ints, t.y]],
  ["gatherNd", (t) => [t.x, pairs(t)]], ["scatterNd", (t) => [t.x, pairs(t), t.of([(t.n * t.n) / 2])]],
  ["sliceAssign", (t) => [t.x, 0, [1, 3]]], ["maskedFill", (t) => [t.x, t.mask, 0]], ["maskedSelect", (t) => [t.x, t.mask]],
  ["oneHot", (t) => [t.rows, t.n]], ["embedding", (t) => [t.rows, t.x]],

  ...each("matmul linear", (t) => [t.of([4, t.n]), t.x]),
  ["dot", (t) => [t.of([t.n * t.n]), t.of([t.n * t.n])]], ["outer", (t) => [t.row, t.row]],
  ["einsum", (t) => ["ij,ij->i", t.x, t.y]], ["cross", (t) => [t.of([t.n * t.n / 4, 3]), t.of([t.n * t.n / 4, 3])]],
  ...each("det inverse cholesky lu qr svd eigh", (t, lib) => [square(t, lib)]),
  ["solve", (t, lib) => [square(t, lib), t.of([t.n / 4, 4])]],
  ["irfft", (t) => [t.of([t.n, t.n / 2 + 1, 2])]], ["stft", (t) => [t.of([t.n * t.n]), t.n / 2]],
  ...[1, 2, 3].flatMap((rank) => [
    ...each(`maxPool${rank}d maxPool${rank}dWithIndices avgPool${rank}d adaptiveAvgPool${rank}d adaptiveMaxPool${rank}d`, (t) => [volume(t, rank), 2]),
    ...each(`conv${rank}d convTranspose${rank}d`, (t) => [volume(t, rank), filter(t, rank), { padding: 1 }]),
  ]),
  ["groupNorm", (t) => [volume(t, 2), 4]], ["batchNorm", (t) => [volume(t, 2), t.of([16]), t.of([16])]],
  ...["nearest", "bilinear", "bicubic"].map((mode) => [`interpolate ${mode}`, (t) => [volume(t, 2), { scaleFactor: 1.5, mode }]]),
  ["gridSample", (t) => [volume(t, 2), t.of([1, t.n / 4, t.n / 4, 2])]],
  ["attention", (t) => [heads(t), heads(t), heads(t)]], ["rope", (t) => [t.of([t.n / 16, t.n / 4, 64])]],
  ["dropout", (t) => [t.x, 0.1]], ["multinomial", (t) => [t.x, 1]], ["crossEntropy", (t) => [t.x, t.rows]],
  ["ctcLoss", (t) => {
    const lengths = (length) => t.rows.narrow(0, 0, 4).mul(0).add(length);
    return [t.of([t.n, 4, t.n / 4]).logSoftmax(), t.ints.slice([0, 4], [0, 4]).remainder(3).add(1), lengths(t.n), lengths(4)];
  }],
  ...each("dequantize intRepr scales zeroPoints", (t) => [t.x.quantize({ bits: 4, blockSize: 16 })]),

  ...each("erfc erfinv lgamma digamma logit nanToNum nanSum nanMean nanMax nanMin countNonzero", (t) => [t.x]),
  ...each("unique histogram diff corrcoef clone zerosLike onesLike rfft2 fftShift ifftShift", (t) => [t.x]),
  ...each("fft ifft fft2 ifft2 irfft2", (t) => [t.of([t.n, t.n / 2, 2])]),
  ...each("slogdet pinv matrixRank", (t, lib) => [square(t, lib)]),
  ["xlogy", (t) => [t.x, t.y]], ["fullLike", (t) => [t.x, 2]], ["quantile", (t) => [t.x, 0.9]], ["quantile dim 0", (t) => [t.x, 0.9, 0]],
  ["bincount", (t) => [t.ints.flatten()]], ["searchSorted", (t) => [t.row.sort().values, t.x]],
  ["index", (t) => [t.x, t.ints, t.rows]], ["index mask", (t) => [t.x, t.mask]], ["diag", (t) => [t.row]],
  ["kron", (t) => [t.of([t.n / 4, t.n / 4]), t.of([4, 4])]], ["tensordot", (t) => [t.x, t.y]],
  ["cdist", (t) => [t.of([t.n, 8]), t.of([t.n, 8])]], ["lstsq", (t) => [t.of([t.n, 8]), t.row]],
  ["matrixExp", (t) => [t.of([t.n / 8, t.n / 8])]], ["istft", (t) => [t.of([t.n / 2 + 1, t.n, 2]), t.n]],
  ["nms", (t) => [t.of([t.n, 4]).cumsum(1), t.row, 0.5]], ["affineGrid", (t) => [t.of([1, 2, 3]), [1, 1, t.n, t.n]]],
  ["roiAlign", (t) => [volume(t, 2), [t.of([t.n / 16, 4]).cumsum(1).mul(t.n / 16)], 7]],
  ["instanceNorm", (t) => [volume(t, 2)]], ...each("pixelShuffle pixelUnshuffle", (t) => [volume(t, 2), 2]),
  ["maxUnpool2d", (t) => [...Object.values(volume(t, 2).maxPool2dWithIndices(2)), 2]],

  ...each("zeros ones rand randn", (t) => [[t.n, t.n]]),
  ...each("randperm hannWindow hammingWindow blackmanWindow", (t) => [t.n * t.n]),
  ["full", (t) => [[t.n, t.n], 2]], ["eye", (t) => [t.n]], ["arange", (t) => [0, t.n * t.n]],
  ["linspace", (t) => [0, 1, t.n * t.n]], ["randint", (t) => [0, 100, [t.n, t.n]]],
  ["tensor", (t) => [t.x.data()]], ["tensor nested", (t) => [t.x.toArray()]], ["item", (t) => [t.x.slice(0, 0)]],
];
