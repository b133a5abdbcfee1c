export default async function (t, { node, code }) {
  await t.resolves(node(code("scriptedModel("), { language: "js" }), "its own assertions hold");
}
