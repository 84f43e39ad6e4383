import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { useRoute } from "./lib/route.js";
import logo from "./logo.svg";
import { Benchmark } from "./panels/benchmark/panel.js";
import { Hero } from "./panels/hero/panel.js";
import { Models } from "./panels/models/panel.js";
import { YourModel } from "./panels/onnx/panel.js";
import { Playground } from "./panels/playground/panel.js";
import { Quantization } from "./panels/quantization/panel.js";
import { Training } from "./panels/training/panel.js";
import { Windows } from "./panels/windows/panel.js";
import { Theme, useThemeChoice } from "./ui/theme.js";

const PANELS = [
  { id: "playground", name: "Playground", Panel: Playground },
  { id: "quantization", name: "Quantization", Panel: Quantization },
  { id: "pooling", name: "Pooling & conv", Panel: Windows },
  { id: "training", name: "Training", Panel: Training },
  { id: "models", name: "Real models", Panel: Models },
  { id: "your-model", name: "Your model", Panel: YourModel },
  { id: "benchmark", name: "Benchmark", Panel: Benchmark },
];

export function App() {
  const route = useRoute();
  const current = PANELS.find(({ id }) => id === route.panel) ?? PANELS[0];
  const [theme, switchTheme] = useThemeChoice();
  const main = useRef<HTMLElement>(null);
  // A panel starts when it is first opened, and then keeps its state.
  const [opened] = useState(new Set<string>());
  opened.add(current.id);

  useLayoutEffect(() => scrollTo(0, 0), [current]);
  useEffect(() => {
    document.title = `${current.name} · smolder-tensor`;
  }, [current]);

  return (
    <Theme.Provider value={theme}>
      <header class="masthead">
        <button type="button" class="skip" onClick={() => main.current?.focus()}>
          Skip to the content
        </button>
        <a class="brand" href="#playground">
          <img src={logo} alt="" width="24" height="24" />
          smolder-tensor
        </a>
        <nav aria-label="Panels">
          {PANELS.map(({ id, name }) => (
            <a key={id} href={`#${id}`} aria-current={id === current.id ? "page" : undefined}>
              {name}
            </a>
          ))}
        </nav>
        <button type="button" class="theme" onClick={switchTheme}>
          {theme === "dark" ? "Light" : "Dark"} theme
        </button>
      </header>
      <main ref={main} tabIndex={-1}>
        {PANELS.map(
          ({ id, Panel }, index) =>
            opened.has(id) && (
              <div key={id} hidden={id !== current.id}>
                {index === 0 && <Hero />}
                <Panel isOpen={id === current.id} />
              </div>
            ),
        )}
      </main>
      <footer>
        smolder-tensor {VERSION} · MIT licence · Everything here is computed on your device, and nothing that you type
        or drop in leaves it.
      </footer>
    </Theme.Provider>
  );
}
