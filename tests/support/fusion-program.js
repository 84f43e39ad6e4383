// A seeded program on tensors that are large enough to be deferred. It is run outside any scope, where each op
// runs at its call, and then again in scopes, where results are read late, dropped, or never read. Every value
// that is read must have the same bits, and every error must come from the same call.
import assert from "node:assert/strict";
import { sample } from "./check.js";

const SHAPES = [
  [3, 5, 577],
  [2, 96, 53],
  [45, 200, 1],
  [1, 4, 2309],
  [4, 33, 64],
];
const DTYPES = ["float32", "float32", "float32", "float64", "float16", "bfloat16", "int32", "int64", "uint8", "bool"];
const CHEAP = ["neg", "abs", "square", "round", "relu"];
const UNARY = [...CHEAP, ...CHEAP, "sigmoid", "tanh", "exp", "sqrt", "gelu", "floor", "isNan", "logicalNot"];
const BINARY = ["add", "add", "sub", "sub", "mul", "mul", "div", "maximum", "minimum", "lt", "eq", "remainder"];
const NUMBERS = [2, -3, 0.37, 0, -0, 300, NaN, Infinity];

/** Each step is a function of two earlier tensors of `shape`. */
function stepsFor(lib, shape, below, isDifferentiated) {
  const pick = (list) => list[below(list.length)];
  const constant = (dims, dtype = "float32") => {
    const seed = below(1000);
    return () => sample(dims, seed, { low: -4, high: 4, dtype });
  };
  const dim = below(3);
  const [unary, binary, number, dtype] = [UNARY, BINARY, NUMBERS, DTYPES].map(pick);
  const broadcast = constant(shape.map((size, k) => ((k === 0 && isDifferentiated) || below(2) === 0 ? 1 : size)));
  const elementwise = [
    (a) => a[unary](),
    (a) => a[unary](),
    (a, b) => a[binary](b),
    (a, b) => b[binary](a),
    (a) => a[binary](number),
    (a) => a[binary](broadcast()),
    (a) => broadcast()[binary](a),
    (a) => a.clamp(number, 3),
    (a, b) => a.clamp(b, broadcast()),
    (a, b) => lib.where(a.gt(0.5), a, b),
    (a, b) => a.cast(dtype).add(b),
    (a, b) => a.swapDims(1, 2)[binary](b.swapDims(1, 2)).swapDims(1, 2),
    (a, b) => a.reshape([-1]).mul(2).reshape(a.shape).sub(b),
    (a, b) => a.add(b.flip(2)),
  ];
  if (isDifferentiated) return elementwise;
  const [, channels, length] = shape;
  const [other, matrix, filters, depthwise] = [shape, [length, 3], [channels, channels, 1], [channels, 1, 3]].map(
    (dims) => constant(dims),
  );
  const statistic = constant([channels]);
  return [
    ...elementwise,
    ...elementwise,
    (a) => a.cast(dtype),
    () => other(),
    (a) => a.swapDims(dim, 2).contiguous().swapDims(dim, 2),
    (a, b) => a.narrow(dim, 0, 1)[binary](b),
    (a, b) => lib.cat([b, a], dim).narrow(dim, 1, shape[dim])[binary](a),
    (a, b) => b.sub(a.cast("float32").mean(dim, { keepDim: true })),
    (a) => a.cast("float32").matmul(matrix()).linear(matrix()),
    (a) => a.cast("float32").conv1d(filters()),
    (a) => a.cast("float32").conv1d(filters().quantize()),
    (a) => a.cast("float32").conv1d(depthwise(), { groups: channels, padding: 1 }),
    (a) => a.batchNorm(statistic(), statistic().abs(), { bias: statistic() }),
    (a) => a.add(1).sliceAssignInPlace(1, 0, 1),
    (a) => a.add(lib.ones([7])),
  ];
}

function programOf(lib, shape, below, isDifferentiated) {
  return Array.from({ length: 1 + below(below(8) === 0 ? 90 : 20) }, (_, index) => {
    const steps = stepsFor(lib, shape, below, isDifferentiated);
    const count = index + 2;
    const earlier = () => (below(3) > 0 ? count - 1 - below(2) : below(count));
    return { run: steps[below(steps.length)], reads: [earlier(), earlier()] };
  });
}

/** A refused step gives its first operand, and its message. */
function take(lib, { run, reads }, values, errors) {
  try {
    return run(values[reads[0]], values[reads[1]]);
  } catch (error) {
    if (!(error instanceof lib.TensorError) || error instanceof lib.OutOfMemoryError) throw error;
    errors.push(`${values.length}: ${error.message}`);
    return values[reads[0]].reshape(values[reads[0]].shape);
  }
}

const contentsOf = (t) => ({ dtype: t.dtype, shape: t.shape, data: t.data() });

function assertSame(got, want, note) {
  assert.deepEqual([got.dtype, got.shape], [want.dtype, want.shape], note);
  const at = got.data.findIndex((value, i) => !Object.is(value, want.data[i]));
  assert.equal(at, -1, `${note}: got ${got.data[at]}, want ${want.data[at]}`);
}

/** A program, with the values and the errors that it gives when each op runs at its call. */
function eagerProgram(lib, shape, below) {
  const program = programOf(lib, shape, below, false);
  const inputs = () => [1, 2].map((seed) => sample(shape, seed, { low: -4, high: 4 }));
  const [eager, wantedErrors] = [inputs(), []];
  lib.ones([1]).dispose(); // The program no longer counts as one that frees nothing.
  for (const step of program) eager.push(take(lib, step, eager, wantedErrors));
  const wanted = eager.map(contentsOf);
  for (const tensor of eager) tensor.dispose();
  return { program, inputs, wanted, wantedErrors };
}

function checkValues(lib, shape, below, squeeze, note) {
  const { program, inputs, wanted, wantedErrors } = eagerProgram(lib, shape, below);
  const before = lib.memory();
  const errors = [];
  const verify = (values, k) =>
    values[k].isDisposed || assertSame(contentsOf(values[k]), wanted[k], `${note}, value ${k}`);
  const isRead = (k, from) => program.slice(from).some(({ reads }) => reads.includes(k));
  const dropsEagerly = below(2) === 0;
  const values = lib.scope(() => {
    const made = inputs();
    for (const [index, step] of program.entries()) {
      made.push(below(2) === 0 ? take(lib, step, made, errors) : lib.scope(() => take(lib, step, made, errors)));
      for (const k of step.reads) if ((dropsEagerly || below(4) === 0) && !isRead(k, index + 1)) made[k].dispose();
      if (below(10) === 0) verify(made, below(made.length));
      if (below(25) === 0) squeeze();
    }
    for (const tensor of made.slice(0, -1)) if (below(3) > 0) tensor.dispose();
    return made;
  });
  assert.deepEqual(errors, wantedErrors, note);
  for (const k of values.keys()) verify(values, k);
  for (const tensor of values) tensor.dispose();
  assert.ok(
    lib.memory().bytes <= before.bytes && lib.memory().tensors <= before.tensors,
    `${note}: left something behind`,
  );
}

/** Each row of the inputs alone is too small to be deferred, and the steps here treat the rows alike. */
function checkGradients(lib, below, squeeze, note) {
  const shape = [3, 7, 401];
  const program = programOf(lib, shape, below, true);
  const gradients = (inputs, maySqueeze) =>
    lib.grad((watched) => {
      const values = [...watched];
      for (const step of program) {
        values.push(take(lib, step, values, []));
        if (maySqueeze && below(25) === 0) squeeze();
      }
      return values.at(-1).cast("float32").add(watched[0]).sum();
    })(inputs);
  lib.scope(() => {
    const inputs = [1, 2].map((seed) => sample(shape, seed));
    const rows = [0, 1, 2].map((row) =>
      gradients(
        inputs.map((x) => x.narrow(0, row, 1)),
        false,
      ),
    );
    for (const [k, got] of gradients(inputs, true).entries())
      assertSame(contentsOf(got), contentsOf(lib.cat(rows.map((row) => row[k]))), `${note}, gradient ${k}`);
  });
}

/** `squeeze` is run now and then to push tensors out of the heap. */
export function runFusionPrograms(lib, { count, next, squeeze }) {
  const below = (limit) => Math.floor(next() * limit);
  for (let index = 0; index < count; index++) {
    if (index % 4 === 3) checkGradients(lib, below, squeeze, `program ${index}`);
    else checkValues(lib, SHAPES[below(SHAPES.length)], below, squeeze, `program ${index}`);
  }
}

/** Makes garbage until some is parked, after which the library takes the program to free nothing. */
export function startLeaking(lib) {
  lib.ones([1]).dispose();
  const staysInHeap = () => {
    const { tensors } = lib.memory();
    lib.zeros([1 << 16]);
    return lib.memory().tensors > tensors;
  };
  while (staysInHeap());
}

/** The same programs outside any scope, freeing nothing, so that results give up their bytes and are made again. */
export function runLeakingPrograms(lib, { count, next, squeeze }) {
  const below = (limit) => Math.floor(next() * limit);
  for (let index = 0; index < count; index++) {
    const { program, inputs, wanted, wantedErrors } = eagerProgram(lib, SHAPES[below(SHAPES.length)], below);
    startLeaking(lib);
    const [values, errors] = [inputs(), []];
    const verify = (k) => assertSame(contentsOf(values[k]), wanted[k], `program ${index}, value ${k}`);
    for (const step of program) {
      const run = () => take(lib, step, values, errors);
      values.push(below(8) === 0 ? lib.scope(run) : run());
      if (below(10) === 0) verify(below(values.length));
      if (below(25) === 0) squeeze();
    }
    assert.deepEqual(errors, wantedErrors, `program ${index}`);
    for (const k of below(2) === 0 ? values.keys() : [...values.keys()].reverse()) verify(k);
  }
}
