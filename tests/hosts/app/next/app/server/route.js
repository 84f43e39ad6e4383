import * as lib from "smolder-tensor";
import { compute } from "../../../compute.js";

export const dynamic = "force-dynamic";

export const GET = async () => Response.json(await compute(lib, { threads: 2 }).catch(String));
