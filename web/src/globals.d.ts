// scripts/demo.js defines these.
declare const VERSION: string;

/** The libraries in peers/, beside the page, if this build has them. */
declare const PEERS: {
  files: Record<string, string>;
  versions: Record<string, string>;
  bytes: number;
  /** What a page downloads to run an ONNX model with each library, gzipped. */
  onnxBytes: { smolder: number; ort: number };
} | null;
