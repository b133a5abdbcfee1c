/**
 * What the figures in a 429 say of a request of this size, in any language. The first is the allowance. What is used
 * or asked for comes after it, and passes it only if the request could never be served.
 */
export function allowanceSays(message: string, size: number): "exceeds" | "near" | "fits" | undefined {
  const figures = message.match(/(?<![\w.,/-])(?:\d{1,3}(?:,\d{3})+|\d{4,8})(?![\w/-]|\.\d)/g) ?? [];
  const [allowance, ...others] = figures.map((figure) => Number(figure.replaceAll(",", "")));
  if (allowance === undefined) return undefined;
  if (Math.max(size, ...others) > allowance) return "exceeds";
  // The size is only an estimate.
  return size * 2 > allowance ? "near" : "fits";
}
