// Installs the libraries, and makes the models that the tests use. It may be run or imported.
import "../hosts/tools.js";
import "./packages.js";
import { modelFolder } from "../catalogue/folder.js";
import { appModel } from "./models.js";

modelFolder("piper");
for (const name of ["minilm", "sst2", "resnet", "whisper", "smollm2"]) await appModel(name);
