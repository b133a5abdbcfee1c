import type { Archive } from "./archive.js";

const presentation = "ppt/presentation.xml";
const extras = { diagramData: "Diagram", notesSlide: "Notes" };

/** The slides in the order in which they are shown, which need not be that of their files. */
export async function readPowerPoint(archive: Archive): Promise<string> {
  const links = await archive.linksOf(presentation);
  const paths = new Set<string>();
  await archive.visit(presentation, {
    open(name, { link }) {
      if (name === "sldId" && link) paths.add(links.get(link)?.path ?? "");
    },
  });

  const slides: string[] = [];
  for (const path of paths) {
    const lines = [`## Slide ${slides.length + 1}`, await archive.textOf(path)];
    for (const { kind, path: linked } of (await archive.linksOf(path)).values()) {
      const text = Object.hasOwn(extras, kind) && (await archive.textOf(linked));
      if (text) lines.push(`${extras[kind as keyof typeof extras]}: ${text}`);
    }
    slides.push(lines.join("\n"));
  }
  return slides.join("\n\n");
}
