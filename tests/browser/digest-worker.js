import * as lib from "smolder-tensor";
import { digest } from "../support/digest.js";

self.onmessage = async ({ data: threads }) => {
  try {
    await lib.init({ threads });
    postMessage({ threads: lib.features().threads, digest: digest(lib) });
  } catch (error) {
    postMessage({ error: String(error) });
  }
};
