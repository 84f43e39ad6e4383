"use client";
import { useEffect } from "react";
import * as lib from "smolder-tensor";
import { compute, report } from "../../../compute.js";

export default function Page() {
  useEffect(() => void report(compute(lib)), []);
  return null;
}
