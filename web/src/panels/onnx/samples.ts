// Models to try. The small ones are written here, with random weights, so they need no download.
import { encodeModel } from "../../../../bench/peers/onnx-writer.js";
import { fetchFiles, hubFiles, sizeOf } from "../../lib/downloads.js";
import { megabytes } from "../../lib/format.js";
import type { Report } from "../../lib/task.js";

/** Builds a graph whose nodes have one output each. */
class Graph {
  private readonly nodes: { op: string; inputs: string[]; outputs: string[]; attrs?: object }[] = [];
  private readonly constants: Record<string, object> = {};

  private constant(shape: number[], data: ArrayBufferView): string {
    const name = `constant${Object.keys(this.constants).length}`;
    this.constants[name] = { shape, data };
    return name;
  }

  /** Uniform, and scaled so that a sum of `fanIn` products keeps its size. */
  weight(shape: number[], fanIn: number): string {
    const length = shape.reduce((a, b) => a * b);
    return this.constant(
      shape,
      Float32Array.from({ length }, () => (2 * Math.random() - 1) * Math.sqrt(3 / fanIn)),
    );
  }

  integers(...values: number[]): string {
    return this.constant([values.length], BigInt64Array.from(values, BigInt));
  }

  node(op: string, inputs: string[], attrs?: object, output = `${op}${this.nodes.length}`): string {
    this.nodes.push({ op, inputs, attrs, outputs: [output] });
    return output;
  }

  file(name: string, inputs: object, outputs: object): File {
    const { nodes, constants } = this;
    return new File([encodeModel({ nodes, constants, inputs, outputs, metadata: {} })], name);
  }
}

function convolutional(): File {
  const graph = new Graph();
  let [x, depth] = ["image", 3];
  for (const filters of [16, 32, 64, 128]) {
    const weights = [graph.weight([filters, depth, 3, 3], 9 * depth), graph.weight([filters], 100)];
    x = graph.node("Relu", [graph.node("Conv", [x, ...weights], { pads: [1, 1, 1, 1] })]);
    x = graph.node("MaxPool", [x], { kernel_shape: [2, 2], strides: [2, 2] });
    depth = filters;
  }
  x = graph.node("Flatten", [graph.node("GlobalAveragePool", [x])]);
  graph.node("Softmax", [graph.node("MatMul", [x, graph.weight([depth, 10], depth)])], {}, "classes");
  return graph.file(
    "cnn.onnx",
    { image: { shape: ["batch", 3, "height", "width"] } },
    { classes: { shape: ["batch", 10] } },
  );
}

function transformerBlock(): File {
  const [graph, width, heads] = [new Graph(), 256, 4];
  const linear = (x: string, from: number, to: number) =>
    graph.node("Add", [graph.node("MatMul", [x, graph.weight([from, to], from)]), graph.weight([to], 100)]);
  const norm = (x: string) => graph.node("LayerNormalization", [x, graph.weight([width], 4)]);
  const normed = norm("embeddings");
  const byHead = (perm: number[]) =>
    graph.node("Transpose", [graph.node("Reshape", [linear(normed, width, width), graph.integers(0, 0, heads, -1)])], {
      perm,
    });
  const scores = graph.node("Softmax", [graph.node("MatMul", [byHead([0, 2, 1, 3]), byHead([0, 2, 3, 1])])]);
  const attended = graph.node("Transpose", [graph.node("MatMul", [scores, byHead([0, 2, 1, 3])])], {
    perm: [0, 2, 1, 3],
  });
  const joined = graph.node("Reshape", [attended, graph.integers(0, 0, width)]);
  const x = graph.node("Add", ["embeddings", linear(joined, width, width)]);
  const hidden = graph.node("Gelu", [linear(norm(x), width, 4 * width)]);
  graph.node("Add", [x, linear(hidden, 4 * width, width)], {}, "states");
  const type = { shape: ["batch", "tokens", width] };
  return graph.file("transformer.onnx", { embeddings: type }, { states: type });
}

export const MINILM_FILES = hubFiles("Xenova/all-MiniLM-L6-v2", { "onnx/model.onnx": 90_387_606 });

async function miniLm(signal: AbortSignal, report: Report): Promise<File> {
  return new File(Object.values(await fetchFiles(MINILM_FILES, signal, report)), "all-MiniLM-L6-v2.onnx");
}

export const SAMPLES: [name: string, get: (signal: AbortSignal, report: Report) => File | Promise<File>][] = [
  ["A small CNN", convolutional],
  ["A transformer block", transformerBlock],
  [`MiniLM, ${megabytes(sizeOf(MINILM_FILES))}`, miniLm],
];
