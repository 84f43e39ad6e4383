import * as lib from "smolder-tensor";
import { compute } from "../compute.js";

compute(lib, { threads: 2 })
  .catch(String)
  .then((outcome) => postMessage(outcome));
