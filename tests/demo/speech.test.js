import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";
import { requireDebianPackages } from "../../scripts/lib/debian.js";
import { WHISPER } from "../../web/src/panels/models/catalog.ts";
import { openModels, stock } from "./hub.js";
import { audit, button, file, shown, unlessAll as skip } from "./support.js";

const spoken = (text) => execFileSync("espeak-ng", ["-v", "en-us", "-s", "140", "--stdout", text]);

test("speech is transcribed, from a file and from the microphone", { skip }, async (t) => {
  requireDebianPackages("espeak-ng");
  await stock(WHISPER.files);
  const { page, model } = await openModels(t, "Speech recognition");
  await button(model, /^Download/).click();
  const [input, transcript] = [model.getByLabel("Choose a sound file"), model.getByRole("log")];
  await input.setInputFiles(file("notes.wav", "not a sound"));
  await shown(model.getByRole("alert"), "“notes.wav” is not sound");
  // Whisper in PyTorch hears this one right. The synthetic voice misleads it on many others.
  const wav = spoken("Good morning. Thank you for your question.");
  await input.setInputFiles(file("morning.wav", wav));
  await shown(model, "morning.wav: Transcribed");
  assert.match(await transcript.innerText(), /^Good morning\W+thank you for your question\W*$/i);
  await audit(page, "speech");
  await input.setInputFiles(file("silence.wav", wav.fill(0, 44)));
  await shown(model, "No speech was heard.");

  await page.evaluate(() => {
    navigator.mediaDevices.getUserMedia = () => Promise.reject(new DOMException("raw", "NotAllowedError"));
  });
  await button(model, "Record").click();
  await shown(model.getByRole("alert"), "There is no microphone that this page may use.");

  // The microphone is played by a sound.
  await page.evaluate(
    async (bytes) => {
      const context = new AudioContext();
      const source = new AudioBufferSourceNode(context, {
        buffer: await context.decodeAudioData(new Uint8Array(bytes).buffer),
      });
      const { stream } = source.connect(context.createMediaStreamDestination());
      globalThis.microphone = { stream, ended: new Promise((resolve) => source.addEventListener("ended", resolve)) };
      navigator.mediaDevices.getUserMedia = async () => {
        source.start(context.currentTime + 0.5);
        return stream;
      };
    },
    [...spoken("Thank you very much for your help.")],
  );
  await button(model, "Record").click();
  await page.evaluate(() => globalThis.microphone.ended);
  await button(model, "Stop").click();
  await shown(model, "Your recording: Transcribed");
  assert.match(await transcript.innerText(), /very much/i);
  assert.equal(await page.evaluate(() => globalThis.microphone.stream.active), false);
});
