export default async function (_, { noneRun }) {
  noneRun("text", "they are signatures, generated from the database");
}
