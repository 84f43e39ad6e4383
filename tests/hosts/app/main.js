import * as lib from "smolder-tensor";
import { compute, report } from "./compute.js";

report(compute(lib, { threads: 2 }));
