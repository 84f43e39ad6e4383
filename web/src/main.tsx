import { render } from "preact";
import { App } from "./app.js";
import "./styles/index.css";

// A file that is dropped beside its place would replace the page.
for (const type of ["dragover", "drop"] as const)
  addEventListener(type, (event) => event.dataTransfer?.types.includes("Files") && event.preventDefault());

render(<App />, document.body);
