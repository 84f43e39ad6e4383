import * as lib from "smolder-tensor";
import wasm from "smolder-tensor/smolder-relaxed.wasm";
import { compute } from "./compute.js";

export default {
  async test() {
    const outcome = JSON.stringify(await compute(lib, { wasm }));
    if (outcome !== '{"isRight":true,"threads":1}') throw new Error(outcome);
  },
};
