import type { Quirk } from "../../exchange.js";

/** Bedrock takes only plain names for documents, and no name twice. */
export const fileNames: Quirk = (next, { provider }) => {
  if (provider !== "amazon-bedrock") return next;
  return (call) => {
    let count = 0;
    const plain = (name: string) => {
      const letters = name.slice(0, 100).normalize("NFD").replace(/\p{M}/gu, "");
      return [...(letters.match(/[A-Za-z0-9]+/g) ?? []), `(${++count})`].join(" ");
    };
    const prompt = call.options.prompt.map((message) => {
      if (message.role !== "user") return message;
      const content = message.content.map((part) =>
        part.type === "file" && part.filename ? { ...part, filename: plain(part.filename) } : part,
      );
      return { ...message, content };
    });
    return next({ ...call, options: { ...call.options, prompt } });
  };
};
