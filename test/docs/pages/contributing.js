export default async function (_, { notRun }) {
  notRun("npx tsc --noCheck", "it would rebuild dist/ under the other tests");
  notRun("--!include", "its function is made up, and test/scripts/schema.test.js commits such a change");
}
