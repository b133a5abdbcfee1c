/** Characters that show as nothing, as a plain space or as a box, or that reorder the text around them. */
const unseen = /(?![\t\n ])[\p{C}\p{Z}\p{Default_Ignorable_Code_Point}\u2800]/gu;

/** Text for an approver, who must see all that will run. */
export function spellOut(text: string): string {
  return text.replace(unseen, (mark) => `\\u{${mark.codePointAt(0)?.toString(16)}}`);
}
