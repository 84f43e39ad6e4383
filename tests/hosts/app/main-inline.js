import * as lib from "smolder-tensor/inline";
import { compute, report } from "./compute.js";

report(compute(lib, { threads: 2 }));
